"""[field.NAME] against a plain reading of the manual and exact solutions, and when it goes wrong."""

import re

import h5py
import numpy as np
import pytest

from formulas import afflates, run_model, table
from launch import afflate, simulate, summary
from plain_fields import Space, mesh
from starts import refusal
from test_same_bits import PATHS

PERIODIC = ("periodic",) * 3
MIXED = """
[run]
ticks = 2
balance_every = 3
[population.a]
count = 400
weight = 0.5 3
pta = -1 1
[population.b]
count = 200
shape = sphere
centre = {centre}
size = 0.5
[attributes]
load = 4 * normal()
felt_food = 0
felt_cargo = 0
felt_waste = 0
food_slope = 0 * heading
cargo_slope = 0 * heading
[field.food]
start = sin(position.x) + position.y / 4
diffusion = 0.15
change = 0.01 * (density - 2 * charge + cargo) - 0.1 * waste + cos(position.y + tick)
[field.cargo]
smoothing = {smoothing}
sum = load * (population == 'a') + position.x / 8 + tick
[field.waste]
change = food
[field.unread]
smoothing = {smoothing}
sum = weight
[rule]
felt_food = food
felt_cargo = cargo
felt_waste = waste
food_slope = grad(food)
cargo_slope = grad(cargo)
heading = heading + grad(food) + grad(cargo) / 8
[output]
snapshot_every = 1
stats_every = 2
"""


def mixed(space):
    return space.section() + MIXED.format(centre="0.5 " * space.dimensions, smoothing=space.smoothing)


@pytest.mark.parametrize("space, tile", [
    (Space((70, 9, 1), ("reflect", "periodic", "periodic"), "nearest", 0), 512),
    (Space((9, 7, 1), ("periodic", "slide", "periodic"), "linear", 1), 4),
    (Space((9, 5, 6), ("periodic", "reflect", "periodic"), "nearest", 2), 512),
    (Space((3, 1, 7), ("reflect", "periodic", "slide"), "linear", 0), 2),
])
def test_a_tick_matches_the_plain_model(tmp_path, space, tile):
    out = simulate(tmp_path, mixed(space), f"--set=run.tile_regions={tile}")
    state, felt = afflates(out, 1), afflates(out, 2)
    at, weight = state["position"], state["weighting"]
    food, waste = mesh(out, 1, "food"), mesh(out, 1, "waste")
    x, y, _ = space.middles()
    cargo = space.add_up(at, state["load"] * (state["population"] == 0) + at[:, 0] / 8 + 1)
    density, charge = space.add_up(at, weight), space.add_up(at, weight * state["pta"])
    change = 0.01 * (density - 2 * charge + cargo) - 0.1 * waste + np.cos(y + 1)
    for seen, expected in [
        (mesh(out, 0, "food"), np.sin(x) + y / 4),
        (mesh(out, 1, "cargo"), cargo),
        (mesh(out, 1, "unread"), density),
        (mesh(out, 2, "food"), space.diffuse(space.diffuse(food, 0.075) + change / 2, 0.075) + change / 2),
        (mesh(out, 2, "waste"), waste + food),
        (felt["felt_food"], space.read(food, at)),
        (felt["felt_waste"], space.read(waste, at)),
        (felt["felt_cargo"], space.read(cargo, at)),
        (felt["food_slope"], space.read_gradient(food, at)),
        (felt["cargo_slope"], space.read_gradient(cargo, at)),
    ]:
        assert abs(seen - expected).max() <= 2e-6 * abs(expected).max()


@pytest.mark.parametrize("space", [Space((21, 10, 1), ("periodic", "reflect", "periodic"), "nearest", 1),
                                   Space((9, 5, 3), ("reflect", "periodic", "periodic"), "linear", 2)])
def test_any_layout_restart_and_branch_gives_the_same_bits(tmp_path, space):
    def run(name, *settings, ticks=8, path=PATHS[-1], arguments=(), **options):
        settings = (f"run.ticks={ticks}", "output.snapshot_every=4", *settings)
        return simulate(tmp_path, mixed(space), *(f"--set={setting}" for setting in settings), *arguments,
                        name=name, env={"AFFLATE_SIMD": path}, **options)

    def results(out):
        return [summary(out)["digest"], (out / "stats.csv").read_text().splitlines()[-1],
                *(mesh(out, 8, name).tobytes() for name in ("food", "cargo", "waste", "unread", "density"))]

    whole = results(run("whole", path="scalar"))
    half = run("half", "output.checkpoint_every=4", "run.tile_regions=32", ticks=4, threads=3, path=PATHS[-2])
    assert results(run("branch", f"run.start={half}/snapshots/snapshot_000004.h5")) == whole
    assert results(run("half", "run.tile_regions=1", ranks=3, arguments=["--resume"])) == whole


def test_diffusion_is_the_exact_discrete_solution_and_keeps_its_total(tmp_path):
    """A wave along a periodic axis, times a cosine between two edges, only shrinks."""
    space = Space((12, 10, 1), ("periodic", "open", "periodic"))
    out = simulate(tmp_path, space.section() + """
        [run]
        ticks = 40
        tile_regions = 16
        [population.none]
        count = 0
        [field.heat]
        start = 2 + sin(2 * pi * position.x / 12) * cos(pi * position.y / 10)
        diffusion = 0.24
        """)
    x, y, _ = space.middles()
    factor = (1 - 0.12 * (4 - 2 * np.cos(2 * np.pi / 12) - 2 * np.cos(np.pi / 10))) ** 2  # two steps a tick
    heat = mesh(out, 40, "heat")
    wave = np.sin(2 * np.pi * x / 12) * np.cos(np.pi * y / 10)
    assert heat == pytest.approx(2 + factor ** 40 * wave, abs=1e-6)
    assert heat.mean() == pytest.approx(2, abs=1e-7)


FROM_FILE = """
[run]
ticks = 30
tile_regions = 8
[population.none]
count = 0
[field.heat]
file = heat.h5:/heat
diffusion = 0.16
"""


def write_heat(folder, values):
    with h5py.File(folder / "heat.h5", "w") as file:
        file["heat"] = values.T


@pytest.mark.parametrize("regions, ranks", [((19, 11, 1), 1), ((9, 8, 5), 3)])
def test_nothing_diffuses_through_a_wall(tmp_path, regions, ranks):
    space = Space(regions, ("periodic", "reflect", "periodic"))
    heat = np.random.default_rng(2).normal(1, 2, regions).astype(np.float32).astype(float)
    write_heat(tmp_path, heat)
    walls = "[walls]\nclearance = sqrt((position.x - 1) ^ 2 + (position.y - 4) ^ 2) - 2.8\n"
    out = simulate(tmp_path, space.section() + FROM_FILE + walls, ranks=ranks)
    x, y, _ = space.middles()
    is_open = np.hypot(x - 1, y - 4) >= 2.8
    heat = expected = heat * is_open
    steps = 2 if regions[2] > 1 else 1
    for _ in range(30 * steps):
        expected = space.diffuse(expected, 0.16 / steps, is_open)
    seen = mesh(out, 30, "heat")
    assert seen == pytest.approx(expected, abs=2e-6)
    assert not seen[~is_open].any()
    assert seen.mean() == pytest.approx(heat.mean(), abs=1e-7)


def test_a_file_with_a_gap_is_refused_by_its_field_and_region(tmp_path):
    heat = np.zeros((4, 3, 1))
    heat[2, 1] = np.nan
    write_heat(tmp_path, heat)
    message = refusal(tmp_path, Space(heat.shape, PERIODIC).section() + FROM_FILE)
    assert "field.heat" in message and "is nan at x = 2, y = 1" in message


def test_decay_ends_at_zero(tmp_path):
    out = simulate(tmp_path, "[space]\nregions = 2 2\n[run]\nticks = 400\n[population.none]\ncount = 0\n"
                             "[field.scent]\nstart = 1\nchange = -scent / 4\n")
    assert not mesh(out, 400, "scent").any()


FAULTY = """[field.f]
{line}
[space]
regions = 12 9
[run]
ticks = 9
[population.a]
file = rows.csv
[attributes]
kept = 0
[rule]
kept = f
step = 0
"""


def run_rows(folder, line, *settings, **options):
    """Ids 1 and 2 have regions of their own, and 3 to 6 share one."""
    (folder / "rows.csv").write_text("x,y\n1.5,1.5\n10.5,7.5\n" + "6.5,0.5\n" * 4)
    (folder / "f.ini").write_text(FAULTY.format(line=line))
    return afflate("run", "f.ini", "--force", *(f"--set={setting}" for setting in settings),
                   cwd=folder, **options)


@pytest.mark.parametrize("line, message", [
    ("change = if(tick == 4 and position.x + position.y > 14, -1 / f, 0)",
     "f.ini:2: at tick 4, the field f becomes -inf in region (11, 3), but it must be finite"),
    ("sum = sqrt(8 - tick - position.x / 6 * (tick > 6) * 2)",
     "f.ini:2: at tick 7, a term of f is nan for afflate 2, but it must be finite"),
    ("sum = -2 ^ (120 + tick)",
     "f.ini:1: at tick 4, f passes 8.5e+37 in size, which is the end of single precision"),
], ids=["change", "term", "sizes"])
def test_a_fault_has_the_same_message_on_any_layout(tmp_path, line, message):
    for options in dict(), dict(ranks=3):
        result = run_rows(tmp_path, line, f"run.tile_regions={2 if options else 128}", status=1, **options)
        assert re.findall("afflate: error: (.*)", result.stderr) == [message]


def test_a_start_that_is_not_finite_is_refused(tmp_path):
    result = run_rows(tmp_path, "start = log(6 - position.y)", status=2)
    assert "f.ini:2:1: at tick 0, the field f starts as nan in region (0, 6)" in result.stderr
    assert afflate("plan", "f.ini", cwd=tmp_path, status=2).stderr == result.stderr


@pytest.mark.parametrize("interpolation", ["nearest", "linear"])
@pytest.mark.parametrize("term", [2.0 ** 120, 3 * 2.0 ** -127])
def test_the_largest_and_least_sums_are_exact(tmp_path, interpolation, term):
    run_rows(tmp_path, f"sum = {term!r}", "ambient.smoothing=0", f"ambient.interpolation={interpolation}")
    assert afflates(tmp_path / "out", 9)["kept"].tolist() == [term] * 2 + [4 * term] * 4


@pytest.mark.parametrize("pull, ticks, low, high", [(0.5, 500, 1, 1.01), (4, 2000, 2.5, np.inf)])
def test_chemotaxis_clumps_only_above_its_threshold(tmp_path, pull, ticks, low, high):
    out = run_model(tmp_path, "chemotaxis", f"parameters.pull={pull}", f"run.ticks={ticks}",
                    "output.stats_every=last")
    assert low < table(out)["smelt"][-1] < high
    assert mesh(out, ticks, "scent").mean() == pytest.approx(1, abs=1e-5)
