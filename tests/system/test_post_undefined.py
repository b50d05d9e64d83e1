"""What is undefined is nan, or 0 in a run of version 0.1.0, and is left out of means and plots."""

import csv
import shutil

import matplotlib.figure
import numpy as np
import pytest
from constructed import post, write_snapshot
from jobs import settings
from launch import simulate
from pytest import approx
from starts import config

from afflate_post import Run

# The beam's last afflates leave in tick 5.
BEAM = """
[space]
regions  = 4 4
boundary = open
[run]
ticks = 12
[population.beam]
count   = 100
min     = 1.6 0
max     = 1.9 4
heading = 1 0
speed   = 0.5
pta     = 1
[output]
stats_every = 1
"""


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("beam"), BEAM + "[observe]\nfar = position.x\n")


@pytest.fixture(scope="module", params=["nan", "0"])
def beam(request, fresh, tmp_path_factory):
    run = shutil.copytree(fresh, tmp_path_factory.mktemp("beam") / "run")
    for path in run.glob("*.csv"):
        path.write_text(path.read_text().replace("nan", request.param))
    return run


def test_a_run_s_tables_have_nan_just_where_nobody_was(fresh):
    for name, means in (("stats.csv", "order dispersion segregation far"),
                        ("populations.csv", "order x y z far")):
        for row in csv.DictReader((fresh / name).read_text().splitlines()):
            tick = int(row["tick"])
            undefined = means.split() * (tick >= 5) + ["mean_speed"] * (not 1 <= tick <= 5)
            assert {column for column, cell in row.items() if "nan" in cell} == set(undefined)
            assert all(row[column] == "nan" for column in undefined)


def test_nor_has_an_empty_or_balanced_population_a_centre_on_a_periodic_axis(tmp_path):
    (tmp_path / "t").write_text("x,y\n0,1\n2,1\n")
    out = simulate(tmp_path, config({"none": {"count": 0}, "pair": {"file": "t"}}, "4 4"))
    none, pair = Run(out).populations.values()
    assert np.isnan([none["x"], none["y"], pair["x"]]).all() and pair["y"] == approx([1])


@pytest.mark.parametrize("options", [[], ["--population", "beam"]])
def test_a_sweep_averages_only_the_ticks_that_have_afflates(beam, options):
    found = post("sweep", beam, "--ticks", "all", "--columns", "mean_speed,order", *options)
    assert [found[name][0] for name in ("mean_speed", "mean_speed_error", "order", "rows")] == [0.5, 0, 1, 13]


def test_an_empty_stretch_has_counts_but_no_means(beam):
    found = post("sweep", beam)
    assert (found["afflates"], found["max_count"]) == ([0], [0]) and np.isnan(found["unsettled"])
    assert np.isnan([found[name] for name in ("mean_speed", "order", "dispersion", "segregation")]).all()


def test_a_plot_has_gaps_where_nobody_was(beam, tmp_path, monkeypatch):
    figures = []
    monkeypatch.setattr(matplotlib.figure.Figure, "savefig", lambda self, *_, **__: figures.append(self))
    found = post("stats", beam, "--population", "beam", "--columns", "mean_speed,x", "--plot",
                 tmp_path / "plot.png")
    assert list(np.nan_to_num(found["mean_speed"])) == [0] + [0.5] * 5 + [0] * 7
    speed, x = (axes.lines[0].get_ydata() for axes in figures[0].axes)
    assert (list(np.flatnonzero(~np.isnan(speed))), list(np.flatnonzero(~np.isnan(x)))) == (
        [1, 2, 3, 4, 5], [0, 1, 2, 3, 4])


def test_newborns_have_no_speed_yet_probes_have_no_segregation_and_rest_is_a_speed(tmp_path):
    out = simulate(tmp_path, BEAM, *settings(population__beam__count=0, population__beam__rate=0.125,
                                             population__still__count=3, population__still__speed=0,
                                             population__still__weight=0))
    assert post("sweep", out, "--ticks", "all", "--population", "beam")["mean_speed"] == [0.5]
    assert post("sweep", out, "--ticks", "all", "--population", "still")["mean_speed"] == [0]
    assert post("sweep", out, "--ticks", "all")["segregation"] == [1]


def test_a_profile_of_a_ratio_leaves_out_empty_regions(tmp_path):
    density = np.zeros((1, 4, 4), np.float32)
    density[0, 1, :3] = 2
    write_snapshot(tmp_path, 0, {"density": density, "polarity": density / 4})
    found = post("profile", tmp_path, "--axis", "x", "--field", "polarity")
    assert found["polarity"] == approx([0.5, 0.5, 0.5, np.nan], nan_ok=True)
    assert list(post("profile", tmp_path, "--centre", 2, 2, "--field", "polarity")["polarity"]) == [0.5, 0.5]
