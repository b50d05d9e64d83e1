"""The sums of [neighbours] against a search of all afflates and their images."""

import itertools

import numpy as np
import pytest

from formulas import afflates
from launch import afflate, simulate
from starts import only_message
from test_same_bits import PATHS

CONFIG = """
[space]
regions = {regions}
boundary = {boundary}
[run]
ticks = 1
tile_regions = {tile}
[population.a]
count = {count}
speed = 0 1
pta = -1 1
[population.b]
count = {crowd}
shape = sphere
centre = {centre}
size = 0.3
[population.idle]
count = 20
[attributes]
tag = uniform()
own = uniform()
kept_count = 0
kept_pull = 0 * heading
kept_mix = 0
kept_place = 0
[neighbours]
within = {within}
others = 1
pull = offset * other.tag + other.heading * own
mix = distance * speed + (other.population == population) * tag - other.pta
place = other.position.x - 2 * position.y
[rule]
kept_count = others
kept_pull = pull
kept_mix = mix
kept_place = place
[rule.idle]
step = 0
[output]
snapshot_every = 1
"""
CASES = [
    dict(regions="9 7", boundary="periodic", tile=4, count=150, crowd=10, centre="1 1", within=1),
    dict(
        regions="5 4 3",
        boundary="reflect periodic open",
        tile=8,
        count=200,
        crowd=400,
        centre="1 0 1",
        within=1,
    ),
    dict(regions="1 2", boundary="periodic", tile=1, count=30, crowd=5, centre="0.5 1", within=1),
    dict(regions="300 3", boundary="periodic open", tile=256, count=700, crowd=900, centre="0 1", within=0.3),
    dict(regions="3 2 2", boundary="periodic", tile=2, count=300, crowd=0, centre="1 1 1", within=0.3),
]


def search_all(start, case):
    sizes = [int(size) for size in case["regions"].split()]
    boundaries = case["boundary"].split()
    laps = [
        (-1, 0, 1) if boundaries[axis % len(boundaries)] == "periodic" else (0,) for axis in range(len(sizes))
    ]
    position, heading = (start[name][:, : len(sizes)] for name in ("position", "heading"))
    sums = dict.fromkeys(("kept_count", "kept_pull", "kept_mix", "kept_place"), 0)
    for lap in itertools.product(*laps):
        offset = position[None] + np.multiply(lap, sizes) - position[:, None]
        distance = np.linalg.norm(offset, axis=2)
        near = (distance < case["within"]) & ~np.eye(len(position), dtype=bool)
        same = start["population"][:, None] == start["population"]
        sums["kept_count"] += near.sum(1)
        sums["kept_pull"] += (
            near[..., None]
            * (offset * start["tag"][None, :, None] + heading[None] * start["own"][:, None, None])
        ).sum(1)
        sums["kept_mix"] += (
            near * (distance * start["speed"][:, None] + same * start["tag"][:, None] - start["pta"])
        ).sum(1)
        sums["kept_place"] += (near * (position[None, :, 0] - 2 * position[:, 1, None])).sum(1)
    return sums


@pytest.mark.parametrize("number", range(len(CASES)))
def test_sums_match_a_search_of_all(tmp_path, number):
    case = CASES[number]
    out = simulate(
        tmp_path,
        CONFIG.format(**case),
        ranks=1 + number % 3,
        threads=2,
        env={"AFFLATE_SIMD": PATHS[-1 - number % len(PATHS)]},
    )
    start, end = afflates(out, 0), afflates(out, 1)
    stayed = np.isin(start["id"], end["id"])
    follows = end["population"] < 2
    expected = {name: values[stayed][follows] for name, values in search_all(start, case).items()}
    assert expected["kept_count"].max() > 4
    assert (end["kept_count"][follows] == expected["kept_count"]).all()
    assert not end["kept_count"][~follows].any()
    for name, size in ("kept_pull", 2), ("kept_mix", 3), ("kept_place", start["position"].max() * 2):
        error = np.abs(end[name][follows] - expected[name]).reshape(follows.sum(), -1).max(1)
        assert (error <= 2**-22 * size * expected["kept_count"]).all(), name


PAIR = """
[space]
regions = 8 8
[run]
ticks = 1
[population.three]
file = three.csv
[attributes]
kept = 0
[neighbours]
term = {term}
[rule]
kept = term
[output]
snapshot_every = 1
"""


def run_three(folder, term, **options):
    """The first lies alone, and the others on one spot, or exactly one region from it."""
    (folder / "three.csv").write_text("x,y\n1,1\n5,5\n5,5\n5,5\n6,5\n")
    (folder / "pair.ini").write_text(PAIR.format(term=term))
    return afflate("run", "pair.ini", "--out", "out", cwd=folder, **options)


@pytest.mark.parametrize("size", [1, 2**-66, 1e-20, 1e15, 1e38])
def test_a_sum_has_no_unit_and_no_ceiling(tmp_path, size):
    run_three(tmp_path, size)
    twice = 2 * np.float32(size)
    assert afflates(tmp_path / "out", 1)["kept"].tolist() == [0, twice, twice, twice, 0]


def test_a_huge_term_costs_other_afflates_nothing_and_a_lattice_cancels_exactly(tmp_path):
    rows = [(x / 2, y / 2) for x in range(16) for y in range(16)]
    (tmp_path / "three.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in rows))
    term = "if(other.position.x + other.position.y == 0, 1e30, 3e-9) * offset.x / distance^3"
    kept = afflates(simulate(tmp_path, PAIR.format(term=term)), 1)["kept"]
    beside_the_first = np.array([x in (0.5, 7.5) and y in (0, 0.5, 7.5) for x, y in rows])
    assert (np.abs(kept[beside_the_first]) > 1e30).all() and not kept[~beside_the_first].any()
    small = afflates(simulate(tmp_path, PAIR.format(term=f"abs({term})"), name="sizes"), 1)["kept"]
    np.testing.assert_allclose(small[~beside_the_first], 3e-9 * (2 * 4 + 4 * 2**0.5), rtol=1e-6)


@pytest.mark.parametrize(
    "term, cause",
    [
        ("3e38", "the sum of term is inf for afflate 2, but it must be finite"),
        ("1 / distance", "a term of term is inf for afflate 2, but it must be finite"),
        ("offset.x / distance", "a term of term is nan for afflate 2, but it must be finite"),
    ],
)
def test_an_unusable_term_ends_the_run(tmp_path, term, cause):
    assert f"pair.ini:11: at tick 0, {cause}" in only_message(run_three(tmp_path, term, status=1, ranks=2))
