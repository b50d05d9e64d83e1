"""Moves and additions far below the last place of what they change still add up."""

import re

import numpy as np
import pytest

from formulas import afflates, table
from launch import PATHS, afflate, simulate, summary

LONG = "[space]\nregions = 65536 4\n[run]\nticks = 10000\n[population.a]\nmin = 1 1\nmax = 1 1\ncount = {}\n"
QUIET = "[output]\nstats_every = last\nfields = none\n"
GRAIN = 2.0**-16


@pytest.mark.parametrize("more, step", [
    ("[rule]\nmove = vec(5e-6, 0)\n", 5e-6),
    ("[rule]\nmove = vec(3e-9, 0)\n", 3e-9),
    ("[attributes]\nvelocity = vec(5e-6, 0)\n", 5e-6),
    ("speed = 5e-6\nheading = 1 0\n", 5e-6),
    ("heading = 1 0\n[rules]\nslowing = 199999\n[ambient]\nsmoothing = 0\n", 5e-6)])
def test_a_slow_drift_is_the_sum_of_its_moves(tmp_path, more, step):
    out = simulate(tmp_path, LONG.format(1) + more + QUIET)
    assert afflates(out, 10000)["position"][0, 0] - 1 == pytest.approx(10000 * step, abs=GRAIN)
    assert table(out)["mean_speed"][-1] == pytest.approx(step, rel=1e-5)


def test_diffusion_by_steps_below_a_grain_follows_its_moves(tmp_path):
    end = afflates(simulate(tmp_path, LONG.format(200) + QUIET + """
[attributes]
gone = vec(0, 0)
[rule]
move = 3e-6 * normal_vector()
gone = gone + move
"""), 10000)
    assert end["position"][:, :2] - 1 == pytest.approx(end["gone"], abs=GRAIN)
    assert end["gone"].var() == pytest.approx(9e-8, rel=0.25)


TICKS = 20000
# Each attribute's first value and rule, and where doubles take it.
SUMS = {
    "clock": (1000, "clock + 5e-5", 1001),
    "spent": (1000, "spent - 2e-5", 999.6),
    "twice": (1000, "2e-5 + twice - 1e-5", 1000.2),
    "fed": (1000, "if(mod(tick, 2), fed + 2e-5, fed)", 1000.2),
    "capped": (1000, "min(capped + 2e-5, 1000.25)", 1000.25),
    "full": (1000, "clamp(full - 1e-5, 0, 1000)", 999.8),
    "reset": (1e6, "if(tick == 100, 0, reset + 0.01)", 0.01 * (TICKS - 101)),
    "phase": (1000, "mod(phase + 2e-5, 1000.25)", 0.15),
    "decayed": (1, "decayed * exp(-1e-8)", np.exp(-2e-4)),
    "eaten": (1, "eaten - min(eaten, 1e-3 / 3)", 0),
    "least": (0, "min(least, eaten)", 0),
    "rate": (2e-8, "rate", 2e-8),
    "shrunk": (3, "shrunk * (1 - rate * dt)", 3 * np.exp(-4e-4)),
    "faded": (3, "exp(-rate * dt) * faded", 3 * np.exp(-4e-4)),
    "damped": (3, "damped / (1 + rate * dt)", 3 * np.exp(-4e-4)),
    "halved": (3, "halved * 0.5^(rate * dt)", 3 * 0.5**4e-4),
    "ramped": (3, "ramped * (1 + 2e-12 * tick)", 3 * np.exp(1e-12 * TICKS * (TICKS - 1))),
    "cooled": (5, "2 + (cooled - 2) * exp(-rate)", 2 + 3 * np.exp(-4e-4)),
    "mixed": (5, "exp(-rate) * mixed + (1 - exp(-rate)) * 2", 2 + 3 * np.exp(-4e-4)),
    "drawn": (5, "drawn + (2 - drawn) * (1 - 1 / (1 + rate))", 2 + 3 * np.exp(-4e-4)),
    "pushed": (3, "(7 * pushed + 7 * rate) / 7", 3.0004),
    "swollen": (3, "sqrt(swollen^2 + rate)", 9.0004**0.5),
    "gated": (3, "(gated + rate) * (rate > 0)", 3.0004),
    "spent_all": (0.1, "(spent_all - if(tick == 9, spent_all > 0, 0) * 0.1) * (1 - rate / 1000)", 0),
    "gone": (1, "0.9 * gone", 0),
}
ADDING = (f"[space]\nregions = 4 4\n[run]\nticks = {TICKS}\n[population.a]\ncount = 20\nspeed = 1e-7\n"
          + "pta = 0.5\n" + QUIET
          + "[attributes]\n" + "".join(f"{name} = {first}\n" for name, (first, _, _) in SUMS.items())
          + "velocity = vec(0.06, 0.08)\n"
          + "[field.f]\nstart = 3\nchange = f * exp(-2e-8 * (position.x > 0)) - f\n[observe]\nf = f\n"
          + "[rule]\npta = pta + 1e-8\nheading = rotate(heading, 1e-8)\n"
          + "velocity = rotate(velocity, 5000 * rate) * (1 - rate)\n"
          + "".join(f"{name} = {rule}\n" for name, (_, rule, _) in SUMS.items()))


def test_what_a_rule_adds_to_adds_up_as_in_double_precision(tmp_path):
    out = simulate(tmp_path, ADDING)
    end = afflates(out, TICKS)
    for name, (_, _, last) in SUMS.items():
        assert end[name] == pytest.approx(last, rel=3e-7, abs=0), name
    assert end["pta"] == pytest.approx(0.5002, rel=1e-7)
    assert end["velocity"] @ [1, 1j] == pytest.approx((0.06 + 0.08j) * np.exp(2j - 4e-4), rel=3e-7)
    assert table(out)["f"][-1] == pytest.approx(3 * np.exp(-4e-4), rel=3e-7)


# The noise is far too weak to shake a heading past its rounding.
TURNS = ["rotate(heading, 1e-8)", "rotate(heading, 1e-8 * pta + 1e-12 * normal())",
         "heading + 1e-8 * rotate(heading, pi / 2)", "if(pta > 0, rotate(heading, 1e-8), direction())",
         "vec(cos(angle(heading) + 1e-8), sin(1e-8 + angle(heading)){})"]


@pytest.mark.parametrize("dimensions", [2, 3])
def test_tiny_turns_add_up(tmp_path, dimensions):
    turns = TURNS + ["rotate(heading, 1e-8, vec(0, 0, 2))"] * (dimensions == 3)
    space = f"[space]\nregions = {'4 ' * dimensions}\n[run]\nticks = 5000\n"
    out = simulate(tmp_path, space + QUIET + "".join(
        f"[population.p{i}]\ncount = 1\npta = 1\nheading = 3 4{' 0' * (dimensions - 2)}\n"
        f"[rule.p{i}]\nheading = {turn.format(', 0' * (dimensions - 2))}\n" for i, turn in enumerate(turns)))
    headings = afflates(out, 5000)["heading"][:, :2] @ [1, 1j]
    assert headings == pytest.approx([(0.6 + 0.8j) * np.exp(5e-5j)] * len(turns), abs=1e-7)


@pytest.mark.parametrize("more", ["", " 0"])
def test_the_built_in_rules_tiny_turns_add_up(tmp_path, more):
    """A probe turns toward a steady wind along x, at a rate of -alignment * sin(angle)."""
    config = (f"[space]\nregions = 2 2{' 2' * bool(more)}\n[run]\nticks = 5000\n[rules]\nalignment = 1e-8\n"
              f"[population.probe]\ncount = 1\nweight = 0\nheading = 3 4{more}\n"
              f"[population.wind]\ncount = 99\nspeed = 0\nheading = 1 0{more}\n" + QUIET)
    outs = [simulate(tmp_path, config, name=path, env={"AFFLATE_SIMD": path})
            for path in (PATHS[0], PATHS[-1])]
    heading = afflates(outs[0], 5000)["heading"][0, :2] @ [1, 1j]
    assert heading == pytest.approx((0.6 + 0.8j) * np.exp(-4e-5j), abs=1e-7)
    assert summary(outs[0])["digest"] == summary(outs[1])["digest"]


def test_a_sum_with_a_remainder_may_say_where_a_field_is_read(tmp_path):
    out = simulate(tmp_path, LONG.format(1).replace("65536", "4") + QUIET + """
[field.one]
start = 1
[field.two]
start = 2
[attributes]
far = 0
seen = 0
[rule]
far = far + 0.1
seen = two(position + far * heading) + one
""", "--set=run.ticks=1")
    assert afflates(out, 1)["seen"] == 3


def test_remainders_outlast_a_restart_and_a_branch_on_any_path(tmp_path):
    def run(name, ticks, *arguments, path=PATHS[-1], **options):
        return simulate(tmp_path, ADDING, f"--set=run.ticks={ticks}", *arguments, name=name,
                        env={"AFFLATE_SIMD": path}, **options)

    whole = summary(run("whole", 60, path="scalar"))["digest"]
    half = run("half", 23, path="portable")
    branch = run("branch", 60, f"--set=run.start={half}/snapshots/snapshot_000023.h5")
    assert summary(branch)["digest"] == whole
    assert summary(run("half", 60, "--resume", ranks=2))["digest"] == whole


def test_a_branch_that_may_slow_its_afflates_gains_remainders(tmp_path):
    config = LONG.format(1) + "speed = 0.01\nheading = 1 0\n" + QUIET
    start = simulate(tmp_path, config, "--set=run.ticks=0") / "snapshots/snapshot_000000.h5"
    out = simulate(tmp_path, config, f"--set=run.start={start}", "--set=population.a.speed=1",
                   "--set=ambient.smoothing=0", "--set=rules.slowing=1e6", "--set=rules.floor=0.01",
                   name="branch")
    assert afflates(out, 10000)["position"][0, 0] - 1 == pytest.approx(1 + 99 / (1 + 1e6), abs=GRAIN)


def test_only_a_run_that_needs_remainders_has_room_planned_for_them(tmp_path):
    def stored_bytes(rule):
        (tmp_path / "a.ini").write_text(LONG.format(2**20 * 10) + "[attributes]\nage = 0\n[rule]\n" + rule)
        plan = afflate("plan", "a.ini", cwd=tmp_path).stdout
        return int(re.search(r"snapshots 1 x (\d+) MiB", plan)[1]) / 10

    plain = stored_bytes("age = 1\n")
    assert stored_bytes("age = age + 1\n") - plain == pytest.approx(4, abs=0.2)
    assert stored_bytes("heading = rotate(heading, 1e-3 * normal())\n") == plain
    assert stored_bytes("step = age\n") - plain == pytest.approx(8, abs=0.2)


def test_every_reader_of_a_sum_has_the_same_value(tmp_path):
    out = simulate(tmp_path, LONG.format(2000) + QUIET + """
[attributes]
energy = 1
slips = 0
[rule]
have   = energy + 0.1
spent  = min(have, uniform()^4)
energy = have - spent
slips  = slips + (energy < 0 or energy > have or (spent == have) != (energy == 0))
""", "--set=run.ticks=100")
    end = afflates(out, 100)
    assert (end["energy"] == 0).mean() > 0.1 and not end["slips"].any()


@pytest.mark.parametrize("path", ["scalar", PATHS[-1]])
def test_a_small_chance_for_a_pair_keeps_its_digits(tmp_path, path):
    end = afflates(simulate(tmp_path, LONG.format(2).replace("65536", "4") + QUIET + """
[attributes]
rate = 1 + uniform()
seen = vec(0, 0)
far = vec(0, 0)
[neighbours]
tiny = 1 - exp(-1e-9 * other.rate)
small = 3 * exp(0.03 * other.rate) - 3
large = vec(1 - exp(-other.rate), exp(other.rate) - 1)
[rule]
seen = vec(tiny, small)
far = large
""", "--set=run.ticks=1", env={"AFFLATE_SIMD": path}), 1)
    rate = end["rate"][::-1, None]
    assert end["seen"] == pytest.approx(np.expm1([-1e-9, 0.03] * rate) * [-1, 3], rel=5e-7, abs=0)
    assert end["far"] == pytest.approx(np.expm1([-1, 1] * rate) * [-1, 1], rel=1e-6)
