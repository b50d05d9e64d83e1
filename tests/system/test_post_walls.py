"""Measures of pairs leave out those that a wall parts, against geometry and against the run's own pairs."""

import h5py
import numpy as np
import pytest
from constructed import post, refusal
from launch import afflate, simulate
from pytest import approx
from scipy.spatial.distance import pdist

from afflate_post import Run
from afflate_post.bounds import FUNCTIONS, Formula, Span, exact
from afflate_post.pair_counts import neighbour_counts
from afflate_post.walls import parting_walls

ROOMS = """
[parameters]
at = box.x / 2 + 0.3
[space]
size = 10 10
regions = 1 1
boundary = reflect
[run]
ticks = 0
[attributes]
side = sign(position.x - at)
[population.a]
count = 1000
[walls]
{}
"""
THIN = "clearance = abs(position.x - at) - 0.001"


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("rooms"), ROOMS.format(THIN))


def assert_two_clusters(out):
    left = np.count_nonzero(Run(out)[0].positions()[:, 0] < 5.3)
    assert list(post("clusters", out, "--within", 1, "--sizes")["size"]) == [1000 - left, left]


def test_sealed_rooms_are_two_clusters(rooms):
    assert_two_clusters(rooms)


def test_transparent_walls_part_nothing(tmp_path):
    out = simulate(tmp_path, ROOMS.format(THIN + "\ntransparent = yes"))
    assert list(post("clusters", out, "--within", 1)["clusters"]) == [1]


def test_walls_from_a_file_need_that_file(tmp_path):
    with h5py.File(tmp_path / "plan.h5", "w") as file:
        file["c"] = np.tile(np.abs(np.linspace(0, 10, 101) - 5.3) - 0.01, (2, 1))
    out = simulate(tmp_path, ROOMS.format("file = plan.h5:/c"))
    assert_two_clusters(out)
    with h5py.File(tmp_path / "plan.h5", "r+") as file:
        file["c"][...] = 1
    assert "has changed" in refusal("clusters", out, "--within", 1)
    (tmp_path / "plan.h5").unlink()
    assert "is missing" in refusal("rdf", out)


def test_rdf_is_of_the_pairs_in_one_room(rooms):
    flags = "--radius", 3, "--width", 1
    assert post("rdf", rooms, *flags, "--of", "side")["g"] == approx(1)
    points, edges = Run(rooms)[0].positions(), np.arange(4)
    counts = sum(np.histogram(pdist(points[(points[:, 0] < 5.3) == side]), edges)[0] for side in (0, 1))
    # The pairs of a rectangle's points that are within r.
    within = sum(np.pi * a * 10 * edges**2 - 4 / 3 * (a + 10) * edges**3 + edges**4 / 2 for a in (5.3, 4.7))
    assert post("rdf", rooms, *flags)["g"] == approx(counts / (np.diff(within) / 1e4 * 999 * 500), rel=0.006)


def test_a_crowd_behind_a_wall_adds_nothing_to_the_density(tmp_path):
    config = ROOMS.format(THIN).replace("count = 1000", "count = 300\nmax = 5.29 10")
    out = simulate(tmp_path, config + "[population.b]\ncount = 300\nmin = 5.31 0\nmax = 5.4 10\n")
    found = post("histogram", out, "--density", 1, "--population", "a")
    assert np.average(found["value"], weights=found["count"]) == approx(300 / 53, rel=0.06)
    assert post("histogram", out, "--density", 1, "--range", 0, 14)["count"].sum() == 300


@pytest.mark.parametrize("size, clearance", [
    ("12 12", "min(min(length(vec(mod(p.x, 4) - 2, mod(p.y, 4) - 2)) - 0.6, abs(p.y - 0.1) - 0.01),"
              " if(abs(p.x - 7.7) < 0.005 and not p.y >= 3, -1, 1))"),
    ("5 5 5\nboundary = reflect",
     "max(abs(dot(rotate(p - box / 2, 0.4, vec(1, 2, 3)), vec(1, 0, 0))) - 0.02, p.z - 3)")])
def test_the_pairs_are_the_runs_own(tmp_path, size, clearance):
    out = simulate(tmp_path, f"[space]\nsize = {size}\n[run]\nticks = 1\n[population.a]\ncount = 700\n"
                   f"speed = 0\n[attributes]\nseen = 0\n[neighbours]\nwithin = 1\nnear = 1\n[rule]\n"
                   f"seen = near\n[walls]\np = position\nclearance = {clearance}\n")
    last = Run(out)[-1]
    through, ours = (neighbour_counts(last.space, 1, last.positions(), walls)
                     for walls in (None, parting_walls(last)))
    seen = last.afflates["seen"]
    assert np.abs(ours - seen).sum() <= 0.02 * (through - seen).sum() and (through - seen).sum() > 300


TERMS = [f"{name}(p.x / 4 - 0.4)" for name in "abs sign floor ceil round exp sin cos tan asin acos tanh erf "
         "erfc".split()] + [
    "sqrt(p.x) + log(p.y)", "atan2(p.y - 2, p.x - 2)", "angle(p - box / 3)", "min(p.x, p.y)", "max(p.x, 1e0)",
    "clamp(p.x, 1, p.y + 1)", "mod(p.x - 2, -0.7)", "cross(p, vec(1, -2))", "length(limit(p, 2))",
    "dot(unit(p - box / 2), rotate(p, p.x))", "-(p.x - 2)^2 + (p.y - 2)^3 + p.x^-0.3", "1 / (p.x - 2.2)",
    "if(p.x > 1 or p.y <= 2, p.x, -pi)", "(floor(p.x) == 1) - (floor(p.y) != 2) * dt"]


def test_every_function_that_walls_may_call_has_bounds(tmp_path):
    (tmp_path / "a.ini").write_text(
        "[space]\nsize = 4 4\n[population.a]\ncount = 1\n[walls]\nclearance = qq(1)")
    refusal = afflate("plan", "a.ini", cwd=tmp_path, status=2).stderr
    known = set(refusal.split("there are ")[1].splitlines()[0].split(", "))
    not_for_walls = "grad section uniform normal normal_vector direction pair_uniform pair_normal".split()
    assert known == {*FUNCTIONS, *not_for_walls}


def test_formulas_have_the_runs_values_and_keep_within_their_bounds(tmp_path):
    assert all(any(f"{name}(" in term for term in TERMS) for name in FUNCTIONS)
    lines = "".join(f"t{i} = {term}\n" for i, term in enumerate(TERMS))
    last = Run(simulate(tmp_path, "[space]\nsize = 4 4\n[run]\nticks = 0\ndt = 0.5\n[population.a]\n"
                        f"count = 500\n[attributes]\np = position\n{lines}"))[0]
    points, random = last.positions().T, np.random.default_rng(1)
    boxes = Span(points * random.uniform(0.7, 1, points.shape), points + random.uniform(0, 0.5, points.shape))
    for i, term in enumerate(TERMS):
        formula = Formula({"p": "position", "clearance": term}, last.space.sides, 0.5)
        values, bounds = formula(exact(points)).low, formula(boxes)
        assert values == approx(last.afflates[f"t{i}"], rel=1e-3, abs=1e-5), term
        assert not ((values < bounds.low - 1e-12) | (values > bounds.high + 1e-12)).any(), term
