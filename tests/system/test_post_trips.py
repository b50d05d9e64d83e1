"""afflate-post traffic --by trip, on the shipped town and on a log whose answers are known."""

import csv
import shutil

import networkx
import numpy as np
import pytest
from afflate_post import Run, Snapshot
from constructed import call, post, refusal
from launch import ROOT, afflate
from PIL import Image

TOWN = ROOT / "configs/town"


def rush(out, config=TOWN / "rush.ini", *flags):
    afflate("run", config, "--out", out, *flags)
    return out


@pytest.fixture(scope="module")
def jammed(tmp_path_factory):
    return rush(tmp_path_factory.mktemp("town") / "out")


def test_empty_track_gives_the_length_over_the_speed_and_no_delay(tmp_path):
    town = shutil.copytree(TOWN, tmp_path / "town")
    lines = (town / "rush.ini").read_text().splitlines(keepends=True)
    (town / "rush.ini").write_text("".join(line for line in lines if not line.startswith(("step", "[rule]"))))
    found = post("traffic", rush(tmp_path / "out", town / "rush.ini", "--set=population.cars.speed=0.75"),
                 "--by", "trip")
    streets = networkx.DiGraph()
    for link in csv.DictReader((TOWN / "links.csv").read_text().splitlines()):
        ends = int(link["from_node_id"]), int(link["to_node_id"])
        streets.add_edges_from([ends, ends[::-1]][:1 + (link["directed"] == "false")],
                               ticks=int(link["length"]) / 50)
    lengths = np.array([networkx.shortest_path_length(streets, int(a), int(b), "ticks")
                        for a, b in zip(found["from"], found["to"])])
    assert len(lengths) == 10 and found["length"] == pytest.approx(lengths)
    assert found["mean_travel_ticks"] == pytest.approx(np.ceil(lengths / 0.75))
    assert not found["mean_delay_ticks"].any()


def test_riders_under_way_count_with_their_pace(tmp_path):
    """Only the first to leave are free, and they alone have arrived."""
    flags = ["--set=run.ticks=200", "--set=rule.step=if(slow, 1 / 1024, 1)",
             "--set=attributes.slow=tick > 20", "--set=output.afflates=none"]
    out = rush(tmp_path / "out", TOWN / "rush.ini", *flags)
    found, riders = post("traffic", out, "--by", "trip"), Snapshot(max(out.glob("checkpoints/*"))).afflates
    assert found["trips"].sum() == 30 and found["under_way"].sum() == 270
    addresses = Run(out).graph.destinations["address"].astype(float)
    for origin, goal, count, free, delay in zip(*map(found.get, ("from", "to", "trips", "free_ticks",
                                                                 "mean_delay_ticks"))):
        own = (addresses[riders["rider_origin"]] == origin) & (addresses[riders["rider_destination"]] == goal)
        time = np.sum(200.0 - riders["rider_departure"][own])
        assert delay == pytest.approx(time * (1 - 1 / 1024) / (count + time / 1024 / free), rel=1e-4)


def test_empty_track_has_no_delay_half_way_either(tmp_path):
    out = rush(tmp_path / "out", TOWN / "rush.ini", "--set=run.ticks=50", "--set=rule.step=speed",
               "--set=population.cars.speed=0.75")
    found, goals = post("traffic", out, "--by", "trip"), post("traffic", out)
    assert found["under_way"].sum() > 40 and found["mean_delay_ticks"] == pytest.approx(0, abs=1e-5)
    assert goals["under_way"].sum() == 75 - goals["arrivals"].sum()


def test_the_bridge_delays_those_who_cross_it(jammed, tmp_path):
    found = post("traffic", jammed, "--by", "trip", "--plot", tmp_path / "a.png", "--map", tmp_path / "b.png")
    delays = dict(zip(zip(found["from_name"], found["to_name"]), found["mean_delay_ticks"]))
    assert delays["Mill Lane", "Station"] > 3 * delays["Orchard", "Harbour"] > 0
    assert found["trips"].sum() == (jammed / "trips.csv").read_text().count("\n") - 1
    assert all(np.asarray(Image.open(tmp_path / name)).std() > 10 for name in ("a.png", "b.png"))


def test_means_are_of_the_whole_rows_up_to_the_end_of_the_ticks(jammed, tmp_path):
    out = shutil.copytree(jammed, tmp_path / "out")
    log = ("id,population,from,to,departure,arrival\n1,cars,1,2,0,30\n2,cars,7,8,20,40\n3,cars,,2,0,50\n"
           "4,cars,1,2,20,60\n5,cars,1,2,0,120\n6,cars,1,2,0,9")
    (out / "trips.csv").write_text(log)
    text, warnings = call("traffic", out, "--by", "trip", "--ticks", ":60")
    assert text.splitlines()[1:] == ["1,2,Northfield,Mill Lane,2,25,25,52,27,1",
                                     '7,8,"Bridge, west end","Bridge, east end",1,12,12,20,8,0']
    assert "1 journeys have no origin" in warnings
    (out / "trips.csv").write_text(log.replace(",7,", ",77,"))
    assert "trips.csv:3: no population or address is '77'" in refusal("traffic", out, "--by", "trip")
    (out / "trips.csv").unlink()
    assert "output.trips = yes" in refusal("traffic", out, "--by", "trip")
