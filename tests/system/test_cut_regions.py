"""Walls that cut through regions: an even gas feels even, and the tips of wedges keep their fields."""

import h5py
import numpy as np
import pytest

from formulas import afflates
from launch import afflate, simulate, summary
from plain_fields import mesh

CRESCENT = "min(7 - length(position - vec(8, 8)), length(position - vec(8, 5)) - 4)"
SLIT = "min(abs(position.x - 8.2), abs(position.x - 8.4)) - 0.01"
INTERPOLATIONS = ["nearest", "linear"]


def write_table(path, places):
    np.savetxt(path, places, fmt="%.6f", delimiter=",", header=",".join("xyz"[:places.shape[1]]), comments="")


@pytest.mark.parametrize("interpolation, regions, fineness, clearance, plain", [
    ("nearest", (5, 8), 20, "2.45 - abs(position.y - 4)", lambda at: 2.45 - abs(at[:, 1] - 4)),
    ("linear", (10, 8), 20, "abs(length(position - vec(4, 4)) - 2.7) - 0.2",
     lambda at: abs(np.linalg.norm(at - 4, axis=1) - 2.7) - 0.2),
    ("nearest", (8, 8, 8), 12, "1.7 - length(position - vec(4, 4, 4))",
     lambda at: 1.7 - np.linalg.norm(at - 4, axis=1)),
], ids=["channel", "ring", "ball"])
def test_an_even_gas_feels_even(tmp_path, interpolation, regions, fineness, clearance, plain):
    """The gas is a lattice, of density 1."""
    d = len(regions)
    places = (np.indices([8 * fineness] * d).reshape(d, -1).T + 0.5) / fineness
    places = places[plain(places) > 1e-4]
    write_table(tmp_path / "gas.csv", places)
    out = simulate(tmp_path, f"""
        [space]
        size = {"8 " * d}
        regions = {" ".join(map(str, regions))}
        [run]
        ticks = 1
        tile_regions = 16
        [ambient]
        interpolation = {interpolation}
        [population.gas]
        file = gas.csv
        speed = 0
        weight = {fineness ** -d}
        pta = -1
        [walls]
        clearance = {clearance}
        [field.source]
        change = density
        [field.crowd]
        sum = weight
        [field.blur]
        sum = weight
        smoothing = 2
        reach = 2
        [attributes]
        error = 0
        of_sums = 0
        [rule]
        of_sums = max(max(abs(crowd - 1), length(grad(crowd))), abs(blur(position + heading) - 1))
        error = max(max(abs(density - 1), abs(charge + 1)), max(length(gradient), length(charge_gradient)))
        """)
    assert afflates(out, 1)["error"].max() < 0.025
    assert afflates(out, 1)["of_sums"].max() < 0.06
    assert mesh(out, 1, "source")[mesh(out, 1, "clearance") >= 0] == pytest.approx(1, abs=0.025)
    assert mesh(out, 1, "density").mean() * 8 ** d == pytest.approx(len(places) / fineness ** d, rel=1e-5)


@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
def test_the_tips_of_a_crescent_read_and_add_as_the_rest(tmp_path, interpolation):
    """The circles touch at (8, 1). Afflates start between them, and slide further in."""
    along = np.outer([-1, 1], np.geomspace(0.03, 3, 20)).ravel()
    write_table(tmp_path / "tips.csv",
                np.c_[8 + along, (13 - np.sqrt(49 - along ** 2) - np.sqrt(16 - along ** 2)) / 2])
    with h5py.File(tmp_path / "even.h5", "w") as file:
        file["density"] = np.full((1, 16, 16), 1000.0)
    text = f"""
        [space]
        regions = 16 16
        [run]
        ticks = 10
        [ambient]
        interpolation = {interpolation}
        background = even.h5:/density
        [population.a]
        file = tips.csv
        speed = 0.3
        pta = 1
        [walls]
        clearance = {CRESCENT}
        contact = slide
        [field.c]
        start = 1
        [field.here]
        sum = 1
        [attributes]
        error = 0
        [rule]
        misread = abs(c - 1) + length(grad(c)) + abs(c(position + heading) - 1) + (here == 0)
        error = error + misread + (abs(polarity - 1) > 1e-5) + (density <= 1000)
        heading = vec(8, 1) - position
        """
    out = simulate(tmp_path, text)
    assert not afflates(out, 10)["error"].any()
    is_open = mesh(out, 10, "clearance") >= 0
    assert mesh(out, 10, "here")[is_open].sum() == pytest.approx(40)
    assert mesh(out, 10, "density")[is_open].sum() == pytest.approx(40 + 1000 * is_open.sum(), abs=0.01)
    split = simulate(tmp_path, text, "--set=run.tile_regions=4", name="split", ranks=2)
    assert summary(split)["digest"] == summary(out)["digest"]


def test_a_crowd_may_slide_into_a_cusp_as_far_as_rounding_allows(tmp_path):
    out = simulate(tmp_path, """
        [space]
        regions = 16 16
        [run]
        ticks = 250
        [population.a]
        count = 60
        speed = 0.3
        [walls]
        clearance = min(7 - length(position - vec(8, 8)), length(position - vec(12, 11)) - 2)
        contact = slide
        [field.c]
        start = 1
        [rule]
        heading = vec(0.8, 0.6) + 0.3 * direction() + grad(c) / c
        """)
    assert np.median(np.linalg.norm(afflates(out, 250)["position"][:, :2] - [13.6, 12.2], axis=1)) < 0.3


@pytest.mark.parametrize("use, is_refused", [
    ("[field.here]\nsum = 1\n[output]\nfields = all density.a", False),
    ("[rules]\nslowing = 1", True),
    ("[field.c]\nstart = 1\n[rule]\nstep = c", True),
    ("[field.c]\nstart = 1\n[rule]\nstep = c(position)", True),
    ("[ambient]\ninterpolation = linear\n[field.here]\nsum = 1\n[field.c]\nchange = here", True),
], ids=["outputs", "built-in rule", "read", "read elsewhere", "sum"])
def test_a_sealed_slit_ends_only_a_run_that_uses_its_fields(tmp_path, use, is_refused):
    (tmp_path / "few.csv").write_text("x,y\n3,3\n8.3,4.25\n")
    (tmp_path / "slit.ini").write_text("[space]\nregions = 16 16\n[run]\nticks = 2\n[population.a]\n"
                                       f"file = few.csv\n[walls]\nclearance = {SLIT}\n{use}\n")
    said = afflate("run", tmp_path / "slit.ini", "--out", tmp_path / "out", status=int(is_refused)).stderr
    assert said.count("afflate 2 at (8.3, 4.25)") == said.count("give more space.regions") == is_refused
