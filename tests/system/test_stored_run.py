"""A run that version 0.1.0 stored, with attributes, pairs, fields, walls, births, riders and tracks."""

import shutil

import h5py
import numpy as np
import pandas
import pytest

from formulas import afflates, table
from launch import DATA, POST, VIEW, afflate, execute, summary

STORED = DATA / "release_0.1.0"
DIGEST = "7809d5301efb22af"


def resume(folder, ticks, **options):
    shutil.copytree(STORED, folder)
    afflate("run", "all.ini", "--out", "run", "--resume", f"--set=run.ticks={ticks}", cwd=folder, **options)
    return folder / "run"


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    return resume(tmp_path_factory.mktemp("stored") / "copy", 24)


@pytest.mark.parametrize("name", ["checkpoints/checkpoint_000020.h5", "snapshots/snapshot_000020.h5"])
def test_its_files_open_whole(name):
    assert f"64 afflates, digest {DIGEST}" in afflate("verify", STORED / "run" / name).stdout
    described = afflate("info", STORED / "run" / name).stdout
    for part in "rider_origin age size home/x home/y", "clearance eaters food", "[rule.cars]":
        assert part in described


def test_a_branch_starts_from_every_stored_bit(tmp_path):
    shutil.copytree(STORED, tmp_path / "copy")
    afflate("run", "all.ini", "--out", "branch", "--set=run.start=run/snapshots/snapshot_000020.h5",
            cwd=tmp_path / "copy")
    before, after = afflates(STORED / "run", 20), afflates(tmp_path / "copy/branch", 20)
    assert before.keys() <= after.keys()
    for name, values in before.items():
        assert np.array_equal(values, after[name]), name
    with h5py.File(STORED / "run/snapshots/snapshot_000020.h5") as old, \
            h5py.File(tmp_path / "copy/branch/snapshots/snapshot_000020.h5") as new:
        assert np.array_equal(old["data/20/meshes/food"], new["data/20/meshes/food"])


def test_the_other_programs_read_it(tmp_path):
    run = shutil.copytree(STORED / "run", tmp_path / "run")
    execute([POST, "traffic", run, "--by", "trip", "-o", tmp_path / "trips.csv"])
    assert pandas.read_csv(tmp_path / "trips.csv")["trips"].sum() == table(run)["arrived"][-1] == 8
    execute([POST, "msd", run, "-o", tmp_path / "msd.csv"])
    assert len((tmp_path / "msd.csv").read_text().splitlines()) > 2
    if VIEW.exists():
        execute([VIEW, run / "snapshots/snapshot_000020.h5", "--png", tmp_path / "picture.png"])
        assert (tmp_path / "picture.png").stat().st_size > 1000


def test_it_resumes_and_keeps_what_it_had(resumed):
    for name in "stats.csv", "populations.csv", "trips.csv":
        assert (resumed / name).read_text().startswith((STORED / "run" / name).read_text())
    with h5py.File(STORED / "run/tracks.h5") as old, h5py.File(resumed / "tracks.h5") as new:
        assert list(new["tick"]) == list(range(0, 25, 2))
        for name in "position", "heading":
            assert np.array_equal(old[name], new[name][:11], equal_nan=True)
    before, after = afflates(resumed, 20), afflates(resumed, 24)
    _, was, now = np.intersect1d(before["id"], after["id"], return_indices=True)
    assert len(was) > 50
    assert np.array_equal(after["age"][now], before["age"][was] + 4)
    assert np.array_equal(after["home"][now], before["home"][was])
    assert table(resumed)["born"][-1] > table(STORED / "run")["born"][-1]


def test_it_resumes_to_the_same_bits_on_other_ranks(resumed, tmp_path):
    assert summary(resume(tmp_path / "copy", 24, ranks=3))["digest"] == summary(resumed)["digest"]
