"""Values on the way to a result may be far outside a float's range, as they are in SI units."""

import numpy as np
import pytest

from formulas import afflates
from jobs import the_error
from launch import PATHS, afflate, simulate

MODEL = """
[space]
size = 8 8
boundary = reflect
[run]
ticks = 1
[parameters]
m = {}
[population.a]
count = 300
speed = 0
[attributes]
mass = m * (1 + uniform())
pulled = 0
root = 0
heavy = 0
[neighbours]
within = 1
pull = mass * other.mass / (mass + other.mass) * distance
[rule]
pulled = pull
root = (mass^4)^0.25 + length(mass * mass * heading) / mass
heavy = mass * mass > 2 * m^2
"""


@pytest.mark.parametrize("mass, path", [(1e-26, PATHS[-1]), (2e30, "portable")])
def test_a_product_of_masses_neither_underflows_nor_overflows(tmp_path, mass, path):
    end = afflates(simulate(tmp_path, MODEL.format(mass), env={"AFFLATE_SIMD": path}), 1)
    masses, distances = end["mass"], np.linalg.norm(end["position"][:, None] - end["position"], axis=2)
    reduced = np.outer(masses, masses) / np.add.outer(masses, masses)
    pulls = reduced * distances * (distances < 1)
    assert end["pulled"] == pytest.approx(pulls.sum(axis=1), rel=1e-5, abs=0)
    assert end["root"] == pytest.approx(2 * masses, rel=1e-6, abs=0)
    assert (end["heavy"] == (masses**2 > 2 * mass**2)).all()


def test_the_unit_of_mass_changes_no_bit(tmp_path):
    plain, tiny = (afflates(simulate(tmp_path, MODEL.format(mass), name=str(i), ranks=1 + i), 1)["pulled"]
                   for i, mass in enumerate([1, 2.0**-90]))
    assert (tiny == plain * 2.0**-90).all()


@pytest.mark.parametrize("mass, line, message", [
    (1e-26, "neighbours.pull=mass * other.mass", "every value of pull is under 1.2e-38"),
    (1e-26, "neighbours.pull=pick(1, mass * other.mass)", "every value of pull is under 1.2e-38"),
    (1e-26, "global.square=mean(mass^2) - mean(mass)^2",
     "every value of square is under 1.2e-38"),
    (2e30, "neighbours.pull=mass * other.mass", "single precision ends at 3.4e38")])
def test_a_result_that_no_float_holds_ends_the_run(tmp_path, mass, line, message):
    (tmp_path / "a.ini").write_text(MODEL.format(mass))
    result = afflate("run", "a.ini", "--out=out", f"--set={line}", cwd=tmp_path, ranks=2, status=1)
    assert message in the_error(result.stderr)


def test_a_tail_may_vanish(tmp_path):
    simulate(tmp_path, MODEL.format(1) + """
[observe]
pulse = mass * exp(-(time - 10)^2)
far = 1e-9 * exp(-80 - mass)
some = mass * 10^(-8 * position.x)
felt = push
[neighbours.far]
push = exp(-95 - distance)
""")


def test_a_model_without_units_may_start_with_tiny_values(tmp_path):
    model = MODEL.format(1e-10).replace("size", "regions")
    simulate(tmp_path, model + "[observe]\nhill = mass^4 / (1 + mass^4)")


def test_reading_a_field_beside_a_wall_hides_no_underflow(tmp_path):
    end = afflates(simulate(tmp_path, """
[space]
regions = 32 32
[run]
ticks = 1
[population.a]
count = 1500
[walls]
clearance = 14 - length(position - box / 2)
[field.f]
start = position.x
[attributes]
mass = 1e-26 * (1 + uniform())
square = 0
seen = 0
[rule]
square = mass * mass * 1e30
seen = f(position + 0.9 * heading)
"""), 1)
    assert end["square"] == pytest.approx(end["mass"]**2 * 1e30, rel=1e-6, abs=0)


def test_a_liquid_s_gradient_may_be_read_in_metres(tmp_path):
    model = """
[space]
size = $(16 * h) $(16 * h) $(16 * h)
regions = 16 16 16
[run]
ticks = 1
[parameters]
h = {}
[population.a]
count = 300
speed = 0
[attributes]
slope = vec(0, 0, 0)
[rule]
slope = gradient * h^4
"""
    plain, tiny = (afflates(simulate(tmp_path, model.format(h), name=str(i)), 1)["slope"]
                   for i, h in enumerate([1, 2.0**-36]))
    assert np.abs(plain).max() * 2.0**144 > 1e39 and (tiny == plain).all()
