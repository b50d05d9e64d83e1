"""Diffusion, decay and held values of any size, against SciPy's matrices and the range that a field had."""

import re

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import cg, expm_multiply, spsolve

from formulas import run_model
from launch import PATHS, afflate, simulate, summary
from plain_fields import mesh


def box(regions, ticks, fields, boundary="reflect", more=""):
    sections = "".join(f"[field.{name}]\n{keys}\n" for name, keys in fields.items())
    return (f"[space]\nregions = {regions}\nboundary = {boundary}\n{more}\n[population.none]\ncount = 0\n"
            f"speed = 0\n{sections}[output]\nfields = none\ncheckpoint_every = never\n"
            f"[run]\nticks = {ticks}\n")


def laplacian(regions, spacing=(1, 1, 1)):
    """Of values flattened from [x, y, z], between edges that let nothing through."""
    total = 0
    for axis, count in enumerate(regions):
        step = sparse.diags([-1, 1], [0, 1], (count, count)).tocsr()[:-1]
        before, after = (sparse.identity(int(np.prod(part))) for part in (regions[:axis], regions[axis + 1:]))
        total = total - sparse.kron(sparse.kron(before, step.T @ step), after) / spacing[axis] ** 2
    return total.tocsr()


def steady_state(operator, held, value, solve=spsolve):
    free, field = ~held.ravel(), np.where(held, value, 0.0).ravel()
    field[free] = solve(-operator[free][:, free], operator[free] @ field)
    return field.reshape(held.shape)


def test_a_source_that_decays_and_a_clamped_rim_stay_in_range(tmp_path):
    out = simulate(tmp_path, box("32 32", 1000, {
        "c": "diffusion = 0.25\nchange = (floor(position.x) == 16 and floor(position.y) == 16) - 0.02 * c",
        "o2": "diffusion = 0.2\nchange = if(length(position - vec(16, 16)) > 14, 38 - o2, 0)",
    }, "periodic"))
    assert mesh(out, 1000, "c").min() > 0 and mesh(out, 1000, "c").sum() == pytest.approx(50, rel=1e-5)
    assert 37 < mesh(out, 1000, "o2").min() and mesh(out, 1000, "o2").max() <= 38


SPEEDS = [0.24, 0.25, 1, 2.5, 3.5, 20, 100]


@pytest.mark.parametrize("regions", [(141, 125, 1), (33, 27, 21)], ids=["2-D", "3-D"])
def test_a_point_a_step_and_a_checkerboard_spread_as_they_should(tmp_path, regions):
    corner = " + ".join(f"floor(position.{axis})" for axis in "xyz"[:2 + (regions[2] > 1)])
    starts = {"point": "length(position - box / 2) < 0.1", "step": "38 * (position.x < 15)",
              "board": f"mod({corner}, 2)"}
    fields = {f"{name}{i}": f"start = {start}\ndiffusion = {speed}"
              for name, start in starts.items() for i, speed in enumerate(SPEEDS)}
    config = box(" ".join(map(str, regions)), 1, fields)
    out = simulate(tmp_path, config, "--set=output.snapshot_every=1")
    operator, x = laplacian(regions), np.indices(regions)[0] - regions[0] // 2
    for i, speed in enumerate(SPEEDS):
        for name in starts:
            given, seen = (mesh(out, tick, f"{name}{i}") for tick in (0, 1))
            assert given.min() <= seen.min() and seen.max() <= given.max()
            assert seen.sum() == pytest.approx(given.sum(), rel=2e-7)
        if regions[2] == 1:
            assert (mesh(out, 1, f"point{i}") * x**2).sum() == pytest.approx(2 * speed, rel=1e-5)
        if speed >= 1:
            exact = expm_multiply(speed * laplacian(regions[:1]), mesh(out, 0, f"step{i}")[:, 0, 0])
            assert abs(mesh(out, 1, f"step{i}")[:, 3, 0] - exact).max() < 0.015 * 38
        if speed > 0.24:
            assert mesh(out, 1, f"board{i}")[5:-5, 5:-5].std() < 0.13
    exact = expm_multiply(20 * operator, mesh(out, 0, "point5").ravel()).reshape(regions)
    assert abs(mesh(out, 1, "point5") - exact).max() < 0.15 * exact.max()


def test_any_speed_is_stable(tmp_path):
    out = simulate(tmp_path, box("7 5", 2, {f"f{power}": f"start = position.x < 1\ndiffusion = 1e{power}"
                                            for power in (4, 7, 60)}))
    for power in 4, 7, 60:
        assert mesh(out, 2, f"f{power}") == pytest.approx(1 / 7, abs=2e-7)


def test_decay_alone_or_even_is_exact(tmp_path):
    fields = {"alone": "start = 1\ndecay = position.x^3 / 100", "instant": "start = 1\ndecay = 1e30",
              **{f"even{i}": f"start = position.x\ndecay = 2 + tick\ndiffusion = {speed}"
                 for i, speed in enumerate(SPEEDS)}}
    out = simulate(tmp_path, box("16 3", 3, fields) + "dt = 0.5\n")
    x = np.indices((16, 3, 1))[0] + 0.5
    assert mesh(out, 3, "alone") == pytest.approx(np.exp(-1.5 * x**3 / 100), rel=2e-5, abs=0)
    assert not mesh(out, 3, "instant").any()
    for i in range(len(SPEEDS)):
        assert mesh(out, 3, f"even{i}").mean() == pytest.approx(8 * np.exp(-4.5), rel=1e-6)


def test_slow_changes_add_up_beside_fast_diffusion(tmp_path):
    losses = dict(even="decay = 1e-9", local="decay = 1e-9 + 0 * position.x", fed="change = -1e-9",
                  both="change = 1e-9\ndecay = 2e-9")
    fields = {f"{name}{tenths}": f"start = 1\ndiffusion = {tenths / 10}\n{keys}"
              for tenths in (1, 10, 90) for name, keys in losses.items()}
    out = simulate(tmp_path, box("4 4", 2000, fields))
    for name in fields:
        assert mesh(out, 2000, name) == pytest.approx(1 - 2e-6, abs=6e-8), name


@pytest.mark.parametrize("speed, ticks", [(0.03, 6000), (0.6, 400), (100, 12)])
def test_uptake_of_any_speed_has_the_steady_state_of_a_sparse_solver(tmp_path, speed, ticks):
    regions, spacing = (12, 9, 5), (0.5, 1, 2)
    x, y, z = (np.indices(regions) + 0.5) * np.reshape(spacing, (3, 1, 1, 1))
    uptakes = {"mild": ("0.3 * position.y", 0.3 * y), "even": ("2", 2 + 0 * x),
               "sink": ("1e12 * (position.x > 4 and position.z < 5)", 1e12 * ((x > 4) & (z < 5)))}
    fields = {name: f"diffusion = {speed}\ndecay = {speed} * ({text})\nheld = position.x < 0.5\n"
                    "value = 30 + position.y" for name, (text, _) in uptakes.items()}
    out = simulate(tmp_path, box("12 9 5", ticks, fields, more="size = 6 9 10"))
    for name, (_, decay) in uptakes.items():
        operator = (laplacian(regions, spacing) - sparse.diags(decay.ravel())).tocsr()
        wanted = steady_state(operator, x < 0.5, 30 + y)
        assert mesh(out, ticks, name) == pytest.approx(wanted, abs=1e-4), name


def test_a_field_is_held_from_the_first_tick_and_let_go_on_time(tmp_path):
    out = simulate(tmp_path, box("6 2", 3, {
        "f": "held = position.x < 2 and time < 4\nvalue = 5 + time\nchange = 1", "copy": "change = f / dt",
    }) + "dt = 2\n", "--set=output.snapshot_every=1")
    assert [mesh(out, tick, "f")[1:3, 0, 0].tolist() for tick in range(4)] == [[5, 0], [5, 2], [7, 4], [9, 6]]
    assert mesh(out, 1, "copy")[1, 0] == 5


KINDS = {"slow": "diffusion = 0.1", "fed": "diffusion = 0.1\nchange = 0.01",
         "some": "diffusion = 1\ndecay = 0.01", "fast": "diffusion = 100",
         "settling": "diffusion = 0.2\nchange = position.x - 4\ndecay = position.y",
         "fast_settling": "diffusion = 30\nchange = position.x - 4\ndecay = 2",
         "held": "diffusion = 30\ndecay = position.y / 50\nheld = position.y < 1\nvalue = position.x"}


@pytest.mark.parametrize("half, rest", [(0.01, "6"), (1, "6"), (1, "3 3")])
def test_a_wall_of_any_thickness_is_an_edge(tmp_path, half, rest):
    """The first wall holds no region's middle."""
    fields = {name: f"start = position.x * position.y * (position.x < 9)\n{keys}"
              for name, keys in KINDS.items()}
    fields["beyond"] = "start = position.x < 8\ndiffusion = 100"
    middle = 8 + int(half)
    wall = f"[walls]\nclearance = abs(position.x - {middle}) - {half}"
    walled = simulate(tmp_path, box(f"16 {rest}", 5, fields, more=wall))
    edged = simulate(tmp_path, box(f"8 {rest}", 5, fields), name="edged")
    for name in fields:
        assert (mesh(walled, 5, name)[:8] == mesh(edged, 5, name)).all(), name
        assert not mesh(walled, 5, name)[8:8 + 2 * int(half)].any()
    assert not mesh(walled, 5, "beyond")[8:].any()


def test_a_point_source_among_posts_keeps_its_total_and_sign(tmp_path):
    walls = ("[walls]\nclearance = min(30 - length(position - box / 2),"
             " length(vec(mod(position.x, 9) - 4, mod(position.y, 7) - 3)) - 2.4)")
    fields = {f"f{speed}": f"start = length(position - vec(18.5, 21.5)) < 0.1\ndiffusion = {speed}"
              for speed in (4, 20, 100, 1000)}
    out = simulate(tmp_path, box("64 64", 1, fields, more=walls))
    for name in fields:
        assert mesh(out, 1, name).min() == 0 and mesh(out, 1, name).sum() == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("regions, wall", [("37 11", "length(position - vec(9, 5)) - 2.2"), ("9 6 7", None)])
def test_any_layout_and_restart_gives_the_same_bits(tmp_path, regions, wall):
    fields = {name: f"start = position.x < 3\n{keys}" for name, keys in KINDS.items()}
    fields["eaten"] = "start = 1\ndiffusion = 9\ndecay = density\nchange = fast"
    for i, speed in enumerate([0.08, 0.5, 30]):
        fields[f"sown{i}"] = f"diffusion = {speed}\nchange = density - sown{i}\ndecay = {i % 2} * tick / 9"
    more = f"[walls]\nclearance = {wall}\n" if wall else ""
    more += ("[population.a]\ncount = 200\nspeed = 0.9\nheading = 1 0 0\nshape = sphere\nsize = 2\n"
             "[rule]\nheading = heading + grad(fast) + grad(fed)")
    config = box(regions, 6, fields, "periodic", more) + "balance_every = 2\n"
    whole = summary(simulate(tmp_path, config, name="whole", env={"AFFLATE_SIMD": PATHS[-1]}))["digest"]
    simulate(tmp_path, config, "--set=run.ticks=3", "--set=run.tile_regions=2",
             "--set=output.checkpoint_every=3", ranks=3, env={"AFFLATE_SIMD": "portable"})
    out = simulate(tmp_path, config, "--resume", "--set=run.tile_regions=64", threads=2,
                   env={"AFFLATE_SIMD": PATHS[-2]})
    assert summary(out)["digest"] == whole


@pytest.mark.parametrize("keys, message", [
    ("decay = 5 - position.x - tick\ndiffusion = 50",
     "at tick 2, the field f has a decay of -0.5 in region (3, 0), but it must be finite, and 0 or more"),
    ("decay = 1 - tick\ndiffusion = 0.1", "at tick 2, the field f has a decay of -1 in region (0, 0)"),
    ("change = 1 / (tick - 1)\ndiffusion = 0.1", "at tick 1, the field f becomes inf in region (0, 0)"),
    ("value = 1 / (tick - 1)\nheld = position.y > 2\ndiffusion = 1",
     "at tick 1, the field f becomes inf in region (0, 2)"),
    ("change = 1 / (tick - 1)\ndecay = 1\ndiffusion = 1",
     "at tick 1, the field f becomes inf in region (0, 0)"),
    ("change = 1 / (tick - 1)\ndecay = 1", "at tick 1, the field f becomes inf in region (0, 0)"),
], ids=["decay", "even decay", "source in one step", "value", "source", "source without diffusion"])
def test_a_fault_names_its_line_and_region(tmp_path, keys, message):
    (tmp_path / "f.ini").write_text(box("4 4", 5, {"f": keys}) + "tile_regions = 4\n")
    [seen] = re.findall("afflate: error: (.*)", afflate("run", "f.ini", cwd=tmp_path, status=1).stderr)
    assert seen.startswith("f.ini:9: " + message)


def test_a_plan_counts_the_room_of_a_series(tmp_path):
    def megabytes(speed):
        (tmp_path / "f.ini").write_text(box("4096 4096", 1, {"f": f"diffusion = {speed}"}))
        plan = afflate("plan", "f.ini", cwd=tmp_path).stdout
        return float(re.search(r"memory +([\d.]+) MiB", plan)[1])

    assert megabytes(100) - megabytes(1) == pytest.approx(32 * 4096**2 / 2**20, rel=0.02)


def test_the_spheroid_has_the_oxygen_of_its_packing(tmp_path):
    out = run_model(tmp_path, "spheroid", "run.ticks=12", "output.snapshot_every=11")
    packing, oxygen = mesh(out, 11, "packing"), mesh(out, 11, "oxygen")
    held = np.linalg.norm((np.indices(packing.shape) + 0.5) * 700 / 32 - 350, axis=0) > 330
    operator = (1e5 * laplacian(packing.shape, [700 / 32] * 3) - sparse.diags(10 * packing.ravel())).tocsr()
    wanted = steady_state(operator, held, 38, lambda matrix, given: cg(matrix, given, atol=0)[0])
    assert wanted.min() < 25 and abs(oxygen - wanted).max() < 0.5
