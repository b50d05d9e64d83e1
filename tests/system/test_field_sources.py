"""Fields with a change beside diffusion or decay, against closed forms and SciPy's sparse solver."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import expm_multiply, spsolve

from launch import simulate
from plain_fields import mesh
from test_field_solver import box, laplacian

EVERY_TICK = "--set=output.snapshot_every=1"
# No step, one, two, several, and a short and a long series.
SPEEDS = [0, 0.05, 0.18, 1.5, 12, 300]


def test_a_source_without_diffusion_follows_its_closed_form(tmp_path):
    fields = {"even": "change = 5\ndecay = 10", "negative": "start = 2\nchange = -5\ndecay = 10",
              "local": "start = 2\nchange = position.x\ndecay = position.x^6 / 1e5",
              "lasting": "change = 3\ndecay = 0 * position.x", "instant": "change = 3e34\ndecay = 1e34"}
    out = simulate(tmp_path, box("16 3", 3, fields) + "dt = 0.5\n", EVERY_TICK)
    x = np.indices((16, 3, 1))[0] + 0.5
    for tick in 1, 3:
        for name, start, source, decay in (("even", 0, 5, 10), ("negative", 2, -5, 10),
                                           ("local", 2, x, x**6 / 1e5), ("instant", 0, 3e34, 1e34)):
            wanted = start + (start - source / decay) * np.expm1(-decay * tick / 2)
            assert mesh(out, tick, name) == pytest.approx(wanted, rel=2e-6), name
        assert (mesh(out, tick, "lasting") == 1.5 * tick).all()


def test_an_even_source_settles_at_change_over_decay_at_any_speed(tmp_path):
    fields = {f"f{i}_{j}": f"diffusion = {speed}\nchange = {3 * decay}\ndecay = {decay}"
              for i, speed in enumerate(SPEEDS) for j, decay in enumerate([0.3, 4, 1e3, 1e15])}
    out = simulate(tmp_path, box("5 3", 60, fields))
    for name in fields:
        assert mesh(out, 60, name) == pytest.approx(3, rel=2e-6), name


def test_so_it_does_where_diffusion_is_too_fast_to_count_in_full(tmp_path):
    out = simulate(tmp_path, box("3 2", 3, {"f": "diffusion = 1e20\nchange = 3e4\ndecay = 1e4"}))
    assert mesh(out, 3, "f") == pytest.approx(3, rel=1e-4)


@pytest.mark.parametrize("regions, spacing", [((21, 13, 1), (0.5, 1, 1)), ((9, 6, 5), (1, 1, 2))],
                         ids=["2-D", "3-D"])
def test_the_steady_state_is_a_sparse_solver_s(tmp_path, regions, spacing):
    x, y, _ = (np.indices(regions) + 0.5) * np.reshape(spacing, (3, 1, 1, 1))
    point, signed = 40.0 * ((abs(x - 3.4) < 0.3) & (y < 1)), 1 + 3 * np.sin(x)
    cases = {  # the keys, the source, the whole decay, and where it is held
        "point": ("change = 40 * (abs(position.x - 3.4) < 0.3) * (position.y < 1)\ndecay = 2",
                  point, 2, False),
        "signed": ("change = 1 + 3 * sin(position.x)\ndecay = 0.5 + position.y^2", signed, 0.5 + y**2, False),
        "sink": ("change = position.y\ndecay = if(position.x > 6, 1e12, 0.6)",
                 y, np.where(x > 6, 1e12, 0.6), False),
        "drained": ("change = position.x - 1.8 * {0}", x, 1.8, False),
        "held": ("change = -1\ndecay = 0.5\nheld = position.x < 1\nvalue = 7", -1, 0.5, x < 1),
    }
    fields = {f"{name}{i}": f"diffusion = {speed}\n" + case[0].format(f"{name}{i}")
              for name, case in cases.items() for i, speed in enumerate(SPEEDS)}
    axes = 2 + (regions[2] > 1)
    size = " ".join(map(str, np.multiply(regions, spacing)[:axes]))
    out = simulate(tmp_path, box(" ".join(map(str, regions[:axes])), 70, fields, more=f"size = {size}")
                   + "dt = 0.5\n")
    for name, (_, source, decay, held) in cases.items():
        source, decay, held = (np.broadcast_to(each, regions).ravel() for each in (source, decay, held))
        for i, speed in enumerate(SPEEDS):
            operator = (sparse.diags(decay * 1.0) - speed * laplacian(regions, spacing)).tocsr()
            wanted = 7.0 * held
            wanted[~held] = spsolve(operator[~held][:, ~held], (source - operator @ wanted)[~held])
            seen = mesh(out, 70, f"{name}{i}").ravel()
            assert seen == pytest.approx(wanted, abs=3e-6 * abs(wanted).max()), (name, speed)


@pytest.mark.parametrize("regions", [(7, 3, 1), (5, 2, 2)], ids=["2-D", "3-D"])
def test_so_it_is_without_decay(tmp_path, regions):
    x = (np.indices(regions)[0] + 0.5).ravel()
    keys = {"held": "change = 3\nheld = position.x < 1\nvalue = 0",
            "closed": "start = 9\nchange = (position.x < 1) - (position.x > box.x - 1)"}
    speeds = [0.08, *SPEEDS[2:]]
    fields = {f"{name}{i}": f"diffusion = {speed}\n{text}"
              for name, text in keys.items() for i, speed in enumerate(speeds)}
    out = simulate(tmp_path, box(" ".join(map(str, regions[:2 + (regions[2] > 1)])), 3200, fields))
    for i, speed in enumerate(speeds):
        parabola, line = 1.5 * (x - 0.5) * (2 * regions[0] - 0.5 - x) / speed, 9 + (x.mean() - x) / speed
        assert mesh(out, 3200, f"held{i}").ravel() == pytest.approx(parabola, rel=1e-5), speed
        assert mesh(out, 3200, f"closed{i}").ravel() == pytest.approx(line, abs=3e-6 * line.max()), speed


def test_the_way_there_is_that_of_the_equation(tmp_path):
    fields = {f"f{i}": f"diffusion = {speed}\nchange = position.x < 6\ndecay = 0.1"
              for i, speed in enumerate(SPEEDS)}
    out = simulate(tmp_path, box("40 2", 8, fields))
    source = 1.0 * (np.arange(40) < 6)
    for i, speed in enumerate(SPEEDS):
        operator = (speed * laplacian((40,)) - 0.1 * sparse.identity(40)).tocsc()
        steady = spsolve(-operator, source)
        wanted, seen = steady - expm_multiply(8 * operator, steady), mesh(out, 8, f"f{i}")[:, 0, 0]
        assert abs(seen - wanted).max() < 0.02 * wanted.max(), speed
        assert seen.sum() == pytest.approx(60 * -np.expm1(-0.8), rel=1e-6 if speed < 12 else 5e-3), speed


@pytest.mark.parametrize("regions", ["12 10", "6 6 4"])
def test_taking_no_more_than_there_is_leaves_no_negative_value_and_no_checkerboard(tmp_path, regions):
    board = "mod(floor(position.x) + floor(position.y), 2)"
    kinds = {"bitten": "start = 0.01 + (position.x < 1)\nchange = -{0} * (position.y < 2)\ndecay = 0.05",
             "bare": "start = 0.01 + (position.x < 1)\nchange = -{0} * (position.y < 2)",
             "board": f"start = {board}\nchange = -0.875 * {{0}} * (1 - (tick < 2) / 2)\ndecay = 0.001"}
    fields = {f"{name}{i}": f"diffusion = {speed}\n" + keys.format(f"{name}{i}")
              for name, keys in kinds.items() for i, speed in enumerate([*SPEEDS, 0.08, 0.125, 0.16, 0.24])}
    for name, speed, rate in ("board_quick", 0.16, 0.5), ("board_slow", 0.11, 0.3):
        fields[name] = f"diffusion = {speed}\nstart = {board}\nchange = 0.001 - {name} * {rate}"
    out = simulate(tmp_path, box(regions, 12, fields, "periodic"), EVERY_TICK)
    for name in fields:
        assert min(mesh(out, tick, name).min() for tick in (1, 2, 3, 12)) >= 0, name
        assert not name.startswith("board") or mesh(out, 12, name).max() < 0.02, name


def test_a_decay_of_zero_changes_nothing_and_a_slow_one_keeps_the_books(tmp_path):
    keys = "start = 1 + (position.x < 2)\nchange = 0.1 * (position.y < 1) - 0.05 * (position.y > 3)\n"
    fields = {f"{name}{i}": f"{keys}diffusion = {speed}\n{decay}" for i, speed in enumerate(SPEEDS)
              for name, decay in dict(plain="", zero="decay = 0", slow="decay = 1e-12").items()}
    out = simulate(tmp_path, box("8 4", 10, fields))
    for i in range(len(SPEEDS)):
        assert (mesh(out, 10, f"zero{i}") == mesh(out, 10, f"plain{i}")).all()
        assert mesh(out, 10, f"slow{i}").sum() == pytest.approx(40 + 10 * 8 * 0.05, rel=2e-7)


def test_a_point_leaves_no_checkerboard_near_the_explicit_limit(tmp_path):
    speeds = 0.2, 0.22, 0.24
    point = "start = (position.x < 1) * (position.y < 1)"
    out = simulate(tmp_path, box("24 24", 10, {f"f{i}": f"diffusion = {speed}\n{point}"
                                               for i, speed in enumerate(speeds)}, "periodic"))
    for i, speed in enumerate(speeds):
        exact = np.exp(-np.arange(4) ** 2 / (40 * speed)) / (40 * np.pi * speed)
        assert np.squeeze(mesh(out, 10, f"f{i}"))[0, :4] == pytest.approx(exact, rel=0.08)
