"""[global], against a plain reading of the snapshots."""

import math

import h5py
import numpy as np
import pytest

import jobs
from constructed import post
from formulas import afflates, table
from launch import PATHS, afflate, simulate, summary

TICKS = 12
MODEL = f"""
[space]
size = 12 9
boundary = periodic open
[run]
ticks = {TICKS}
[population.sea]
count = 700
rate = 3
speed = 0.02 0.1
[population.rare]
count = 0
[attributes]
charm = normal() * 10^floor(30 * uniform() - 15)
seen = 0
pull = 0
[global]
late = 2 * sway
sum = total(charm)
middle = mean(position)
rares = count(population == 'rare')
rare_charm = mean(charm, population == 'rare')
low = least(position, population == 'rare')
high = most(-abs(charm), population == 'rare')
safe = total(1 / seen, seen > 0) > 0
sway = fade * sway + mean(heading)
fade = 1 / (2 + tick)
everyone = count()
[neighbours]
within = 0.5
near = everyone
ones = 1
[rule]
seen = everyone
pull = near - ones * everyone
population = if(tick > 1 and uniform() < 0.02, 'rare', population)
dies = uniform() < 0.01
[observe]
gap = everyone - 1
[output]
stats_every = 1
snapshot_every = 1
checkpoint_every = 6
"""


def mean(values):
    return math.fsum(values) / len(values) if len(values) else math.nan


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("globals"), MODEL, env={"AFFLATE_SIMD": "scalar"})


def test_each_line_is_what_numpy_makes_of_the_snapshot(whole):
    rows, sway, fade = table(whole), np.zeros(2), 0
    for tick in range(TICKS + 1):
        state = afflates(whole, tick)
        charm, rare = state["charm"], state["population"] == 1
        late = 2 * sway
        sway = fade * sway + [mean(axis) for axis in state["heading"].T[:2]]
        fade = 1 / (2 + tick)
        exact = {
            "sum": math.fsum(charm), "rares": rare.sum(), "rare_charm": mean(charm[rare]),
            "high": (-abs(charm[rare])).max(initial=-np.inf), "safe": tick > 0, "everyone": len(charm),
            "gap": len(charm) - 1, "late_x": late[0], "late_y": late[1], "sway_x": sway[0], "sway_y": sway[1],
        }
        np.testing.assert_equal({name: rows[name][tick] for name in exact},
                                {name: float(value) for name, value in exact.items()})
        for axis, places in zip("xy", state["position"].T):
            # Formulas read positions in single precision.
            assert rows[f"middle_{axis}"][tick] == pytest.approx(mean(places), rel=2e-7)
            assert rows[f"low_{axis}"][tick] == pytest.approx(places[rare].min(initial=np.inf), rel=2e-7)
        assert set(state["seen"]) - {0} == ({rows["everyone"][tick - 1]} if tick else set())
        assert not state["pull"].any()
    assert rows["rares"][0] == 0 < rows["rares"][-1] and len(set(rows["everyone"])) > 3
    with h5py.File(whole / f"snapshots/snapshot_{TICKS:06}.h5") as file:
        stored = file["afflate/globals"]
        for name, value, before in zip(stored["names"].asstr(), stored["values"], stored["before"]):
            assert [before, value] == list(rows[name][-2:])


def test_children_and_fields_read_those_of_the_ticks_start(tmp_path):
    out = simulate(tmp_path, """
        [space]
        regions = 4 4
        [run]
        ticks = 3
        [population.cells]
        count = 5
        [attributes]
        mark = 0
        [global]
        cells = count()
        [field.waste]
        change = cells
        [rule]
        divides = 1
        [child]
        mark = cells
        [output]
        fields = waste
    """)
    assert sorted(afflates(out, 3)["mark"]) == [0] * 5 + [5] * 5 + [10] * 10 + [20] * 20
    with h5py.File(out / "snapshots/snapshot_000003.h5") as file:
        assert (file["data/3/meshes/waste"][:] == 5 + 10 + 20).all()


def test_a_branch_on_another_layout_keeps_them_by_name(tmp_path, whole):
    # A new line at the top moves all the others.
    model = MODEL.replace("[global]", "[global]\nage = age + 1")
    out = simulate(tmp_path, model, f"--set=run.start={whole}/snapshots/snapshot_000005.h5",
                   "--set=run.tile_regions=16", ranks=3, threads=2,
                   env={"AFFLATE_SIMD": PATHS[-1], "AFFLATE_SKIN": 0.8})
    rows = table(out)
    assert list(rows.pop("age")) == list(range(1, TICKS - 3))
    np.testing.assert_equal(rows, {name: column[5:] for name, column in table(whole).items()})
    assert summary(out)["digest"] == summary(whole)["digest"]


@pytest.mark.parametrize("end, ticks", [(0, 9), (7, 9), (7, 7)])
def test_finished_ends_the_run_as_its_last_tick_would(tmp_path, whole, end, ticks):
    rare = jobs.settings(global__finished=f"fade <= 1 / {2 + end}", output__stats_every=5,
                         output__snapshot_every=5, run__ticks=ticks)
    assert "'finished' is true" in jobs.run(tmp_path, *rare, config=MODEL).stdout
    out = tmp_path / "out"
    assert [summary(out)[key] for key in ("status", "tick", "checkpoint")] == ["done", end, end]
    assert jobs.stats_ticks(out) == jobs.ticks_in(out / "snapshots") == [*range(0, end, 5), end]
    assert table(out)["finished"][-1] == 1 and table(out)["sum"][-1] == table(whole)["sum"][end]
    results = jobs.results(out)
    assert "as 'finished' was true" in jobs.run(tmp_path, "--resume", *rare, config=MODEL).stdout
    # As if a kill had come just after the last checkpoint.
    (out / "run.json").unlink()
    jobs.run(tmp_path, "--resume", *rare, config=MODEL)
    assert summary(out)["status"] == "done" and jobs.results(out) == results


def test_a_sweep_keeps_the_globals_of_an_empty_space(tmp_path):
    out = simulate(tmp_path, """
        [space]\nregions = 4 4\n[run]\nticks = 9\n[population.a]\ncount = 5\n[rule]\ndies = tick == 2
        [global]\nname = count()\nx = x + name\nfinished = name == 0""")
    found = post("sweep", out, "--ticks", "last")
    assert [found[key] for key in ("name", "x", "finished")] == [0, 15, 1]


@pytest.mark.parametrize("line, ranks, words", [
    ("bad=total(1 / (tick - 2))", 2, "at tick 2, a term of bad is inf for afflate {}, but it must be finite"),
    ("bad=least(sqrt(1 - tick))", 1, "at tick 2, a term of bad is nan for afflate {}"),
    ("finished=rare_charm", 1, "at tick 0, finished is nan"),
])
def test_an_unusable_value_ends_the_run(tmp_path, whole, line, ranks, words):
    failed = jobs.run(tmp_path, f"--set=global.{line}", config=MODEL, ranks=ranks, status=1)
    assert "--set:1: " + words.format(int(afflates(whole, 2)["id"][0])) in jobs.the_error(failed.stderr)


def test_plan_lists_them(whole):
    text = afflate("plan", whole.with_suffix(".ini"), "--set=global.finished=rares > 9").stdout
    for words in "[global]", "late: vector", "finished: number, ends the run", "12 numbers over all afflates":
        assert words in text


def test_a_variance_is_right_far_from_zero(tmp_path):
    out = simulate(tmp_path, """
[space]
regions = 4 4
[run]
ticks = 0
[population.a]
count = 1000
[attributes]
a = 10000 + normal()
v = vec(3000, 4000) + normal_vector()
[global]
of_a = mean(a^2) - mean(a)^2
of_v = mean(dot(v, v)) - dot(mean(v), mean(v))
of_some = mean((a / 3)^2, v.x > 3000) - mean(a / 3, v.x > 3000)^2
""", ranks=2)
    start, row = afflates(out, 0), table(out)
    a, v = start["a"], start["v"]
    assert [row[name][0] for name in ("of_a", "of_v", "of_some")] == pytest.approx(
        [a.var(), v.var(axis=0).sum(), (a[v[:, 0] > 3000] / 3).var()], rel=1e-6)
