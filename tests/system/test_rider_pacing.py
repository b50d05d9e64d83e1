"""A rider keeps to each section's speed and rule, however short the section is."""

import json
import math
from collections import Counter

import pytest
from jobs import rows, settings
from launch import afflate, simulate, summary
from networks import node, save, section


def road(folder, *links):
    """From the place a to the place b, over links of (length, metadata)."""
    parts = [(0, {"afflate.inner": ""}), *links, (0, {"afflate.inner": ""})]
    sections = {f"s{i:02}": section((f"n{i}", 1), (f"n{i + 1}", 0), length=length,
                                    address={0: "a", len(parts) - 1: "b"}.get(i))
                for i, (length, _) in enumerate(parts)}
    for made, (_, metadata) in zip(sections.values(), parts):
        made["metadata"] |= {key: str(value) for key, value in metadata.items()}
    return save(folder, [{f"n{i}": node("THRU", "1 1 0.5") for i in range(len(parts) + 1)}, sections])


def config(rule, riders="count = 1", ticks=60, log="yes"):
    return (f"[space]\nregions = 4 4\n[run]\nticks = {ticks}\n[model]\nfile = model.json\n[output]\n"
            f"trips = {log}\n[population.cars]\nfrom = a\nto = b\n{riders}\n{rule}\n")


def times(out):
    return [int(trip["arrival"]) - int(trip["departure"]) for trip in rows(out, "trips.csv")]


@pytest.mark.parametrize("length", [0.5, 1e-9, 0])
def test_nobody_crosses_a_link_whose_step_is_0_until_it_opens(tmp_path, length):
    road(tmp_path, (10, {}), (length, {"shut": 1}), (10, {}))
    out = simulate(tmp_path, config("[rule]\nstep = if(section('shut', 0) * (tick < 40), 0, speed)",
                                    "count = 1000\nspeed = 0.8 1"))
    assert len(times(out)) == 1000
    assert min(times(out)) >= 40 + math.ceil(10 + length) and max(times(out)) <= 40 + 14


def test_nor_does_a_child(tmp_path):
    road(tmp_path, (2, {}), (0.01, {"shut": 1}), (1, {}))
    out = simulate(tmp_path, config("[rule]\nstep = if(section('shut', 0), 0, speed)\ndivides = tick < 4",
                                    "count = 20\nspeed = 0.6 1", 20, "no"))
    assert (rows(out)[-1]["afflates"], rows(out)[-1]["arrived"]) == ("320", "0")


def test_each_link_takes_its_length_over_its_step_and_speed(tmp_path):
    links = [(0.3, 0.05, 1), (0.2, 1, 0.5), (0.1, 0.9, 1), (2.7, 0.5, 0.25), (0.01, 0.01, 1), (0.4, 1, 1)] * 4
    road(tmp_path, *((length, {"pace": pace, "afflate.speed": speed}) for length, pace, speed in links))
    out = simulate(tmp_path, config("[rule]\nstep = speed * section('pace', 0)",
                                    "count = 3\nspeed = 0.9", 150))
    assert times(out) == [math.ceil(sum(length / pace / speed for length, pace, speed in links) / 0.9)] * 3


def test_links_shorter_than_a_step_cost_no_time_of_their_own(tmp_path):
    road(tmp_path, *[(0.125, {"lanes": 1 + i % 2}) for i in range(48)])
    rule = "[attributes]\nage = 0\n[rule]\nage = age + uniform()\nstep = speed * min(section('lanes', 1), 1)"
    assert times(simulate(tmp_path, config(rule, "count = 300\nspeed = 0.75"))) == [8] * 300


def test_the_rest_of_a_rule_is_not_skipped_either(tmp_path):
    road(tmp_path, (3, {}), (0.01, {"toll": 2}), (3, {}), (0, {"toll": 5}), (3, {}), (0.01, {"pit": 1}))
    out = simulate(tmp_path, config("[attributes]\npaid = 0\n[rule]\npaid = paid + section('toll', 0)\n"
                                    "dies = section('pit', 0) * (paid == 7)", "count = 500\nspeed = 0.5 1"))
    assert (rows(out)[-1]["died"], rows(out)[-1]["arrived"]) == ("500", "0")


def test_a_bad_step_on_a_short_link_stops_the_run(tmp_path):
    road(tmp_path, (2.5, {}), (0.01, {"pace": 2}), (3, {}))
    (tmp_path / "run.ini").write_text(config("[rule]\nstep = section('pace', 1)"))
    said = afflate("run", tmp_path / "run.ini", "--out", tmp_path / "out", status=1).stderr
    assert "it must be from 0 to 1" in said


def test_a_rule_reads_the_length_of_a_slow_section_and_not_its_time(tmp_path):
    model = road(tmp_path, (4, {"afflate.speed": 0.25}))
    assert times(simulate(tmp_path, config("[rule]\nstep = section_length / 8"))) == [32]
    assert json.loads(afflate("graph", "route", model, "a", "b", "--json").stdout)["length"] == 4
    road(tmp_path, (4, {"afflate.speed": 1.5}))
    assert "must be one number from 1e-6 to 1" in afflate("graph", "route", model, "a", "b", status=2).stderr


def test_a_full_link_holds_back_those_behind_it_on_any_layout(tmp_path):
    road(tmp_path, (5, {"room": 1000}), (0.5, {"room": 3}), (5, {"room": 1000}))
    text = config("[rule]\nstep = speed * max(0.05, 1 - riders / section('room', 1))",
                  "rate = 2\nlast_tick = 10\nspeed = 0.5 1")
    out = simulate(tmp_path, text)
    assert len(times(out)) == 20 and Counter(time > 22 for time in times(out))[True] > 0
    other = simulate(tmp_path, text, *settings(run__tile_regions=2), name="other", ranks=2, threads=2)
    assert summary(other)["digest"] == summary(out)["digest"]


def test_each_population_is_paced_by_its_own_rule_from_the_state_that_the_tick_found(tmp_path):
    """The rule switches `speed` off and on, so a trial that saw its results would move on the wrong ticks."""
    road(tmp_path, *[(0.25, {"pace": 0.5})] * 7)
    out = simulate(tmp_path, config(
        "[population.slow]\ncount = 1\nfrom = a\nto = b\n[population.plain]\ncount = 1\nfrom = a\nto = b\n"
        "[rule.cars]\nstep = step * section('pace', 1)\nspeed = 1 - speed\n"
        "[rule.slow]\nstep = section('pace', 1) / 8"))
    assert dict(zip((trip["population"] for trip in rows(out, "trips.csv")), times(out))) == {
        "plain": 2, "cars": 7, "slow": 28}
