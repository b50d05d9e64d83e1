"""afflate-post and its reader on the simulator's own output."""

import json

import numpy as np
import pytest
from constructed import call, post
from jobs import settings
from launch import simulate
from pytest import approx

from afflate_post import Run

# Balls of afflates in free flight. The first straddles a periodic edge.
BALLS = """
[run]
ticks = 12
[ambient]
smoothing = 0
[population.+ve]
count = 6000
shape = sphere
centre = 23 6 {z}
size = 3
heading = 1 0 0
speed = 0.25
pta = 0.5
[population.still]
count = 2000
shape = sphere
centre = 12 14 {z}
size = 2
speed = 0
pta = -1
[output]
snapshot_every = 4
fields = density polarity wind density.+ve
"""


@pytest.mark.parametrize("regions, z", [("24 20 10", "5"), ("24 20", "")])
def test_a_flying_ball_is_measured_from_meshes_alone(tmp_path, regions, z):
    out = simulate(tmp_path, f"[space]\nregions = {regions}\n" + BALLS.format(z=z) + "afflates = none\n")
    found = post("clumps", out, "--threshold", 0, "--min-regions", 1)
    assert list(found["id"]) == [1, 2] * 4
    assert (found["mass"], found["charge"]) == (approx([6000, 2000] * 4), approx([3000, -2000] * 4))
    assert found["vx"] == approx([0.25, 0] * 4, abs=1e-6) and found["wind_x"][0] == approx(1)
    series = Run(out).populations["+ve"]
    assert found["x"][-2] == approx(series["x"][-1], abs=0.03)
    assert post("clumps", out, "--field", "density.+ve", "--threshold", 0)["mass"] == approx([6000] * 4)
    volume = 4 / 3 * np.pi * 3**3 if z else np.pi * 3**2
    assert post("profile", out)["mass"][:2] == approx([6000 / volume] * 2, rel=0.15)


def test_free_flight_is_poisson_and_ballistic_and_a_sweep_finds_its_speeds(tmp_path):
    config = ("[space]\nregions = 16 16 16\n[run]\nticks = 60\n[population.gas]\ndensity = 4\n"
              "[trace]\nsample = 50\n[output]\nstats_every = 1\n")
    for speed in (0.75, 0.5):
        out = simulate(tmp_path, config, *settings(population__gas__speed=speed), name=str(speed))
    found = post("sweep", tmp_path)
    assert list(found)[2:4] == ["population.gas.speed", "first_tick"]
    assert found["mean_speed"] == approx([0.5, 0.75]) and found["dispersion"] == approx([1, 1], abs=0.03)
    found = post("spectrum", out)
    assert np.average(found["S"], weights=found["modes"]) == approx(1, abs=0.1)
    found = post("msd", out)
    assert found["msd"] == approx((0.5 * np.arange(1, 61)) ** 2, rel=1e-4)

    last = Run(out)[-1]
    counts, _ = np.histogramdd(last.afflates["position"][:, ::-1], 16, [(0, 16)] * 3)
    assert (last.field("count") == counts).all() and last.populations == ["gas"]
    assert (last.field("wind", np.s_[3]) == last.field("wind")[3]).all()
    assert list(last.afflates.read("position/y", np.s_[5:9])) == list(last.afflates["position"][5:9, 1])


def test_riders_travel_a_model_that_was_laid_out(tmp_path):
    def section(start, end, slot, length, **more):
        return {"link": {"startNode": start, "startSlot": slot, "endNode": end, "endSlot": slot},
                "metadata": {"afflate.length": length}, **more}

    model = tmp_path / "model.json"
    model.write_text(json.dumps([{"M": {"type": "MOTORIZED"}, "P": {"type": "PASSIVE"}}, {
        "back": section("P", "M", 0, "4", dest={"address": "a", "name": "Here"}),
        "main": section("M", "P", 1, "3"),
        "side": section("M", "P", 2, "15.5", dest={"address": "b", "name": "=Été"})}]))
    space, _ = call("layout", model, "-o", tmp_path / "laid.json")
    out = simulate(tmp_path, space + "[run]\nticks = 100\n[model]\nfile = laid.json\n[population.rider]\n"
                   "rate = 2\nfrom = a\nto = b\nspeed = 0.5\n[output]\nsnapshot_every = 50\n")
    found = post("traffic", out, "--ticks", "50:")
    assert found["name"] == ["Here", "'=Été"] and list(found["flow"]) == [0, 2]
    assert found["mean_travel_ticks"][1] == np.ceil((4 + 15.5) / 2 / 0.5)
    found = post("traffic", out, "--ticks", "50:", "--by", "section")
    assert found["section"] == ["back", "main", "side"] and list(found["flow"][1:]) == [0, 2]
    assert list(Run(out).graph.nodes["id"]) == ["M", "P"]
    call("layout", Run(out)[-1].path, "-o", tmp_path / "again.json")
    laid = json.loads((tmp_path / "laid.json").read_text())
    assert json.loads((tmp_path / "again.json").read_text())[0] == laid[0]
