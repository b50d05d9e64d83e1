"""No command writes over a run's file or over its own input."""

import os
import shutil

import jobs
import launch
import pytest
from constructed import call, refusal, write_run

STORED = launch.DATA / "release_0.1.0"
SNAPSHOT = "snapshots/snapshot_000020.h5"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A run that has every kind of file."""
    folder = tmp_path_factory.mktemp("original")
    shutil.copy(STORED / "ring.json", folder)
    (folder / "ids.sel").write_text("1\n2\n")
    config = (STORED / "all.ini").read_text().replace("sample = 6\nlater  = 3", "selection = ids.sel")
    out = launch.simulate(folder, config, *jobs.settings(run__ticks=20))
    assert {"trips.csv", "traced.sel", "snapshots.xmf", "tracks.h5"} < set(os.listdir(out))
    return out


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def files_of(run):
    return [path for path in run.rglob("*") if path.is_file()]


@pytest.mark.parametrize("words", ["traffic RUN --by trip -o", "stats OTHER -o", "layout MODEL -o",
                                   "clusters RUN --within 1 --save"])
def test_analysis_spares_every_file_of_a_run(run, original, words):
    before = jobs.contents(run)
    names = {"RUN": run, "OTHER": original, "MODEL": STORED / "ring.json"}
    for path in files_of(run):
        assert "is a result of a run" in refusal(*(names.get(word, word) for word in words.split()), path)
    assert jobs.contents(run) == before


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("words", ["stats -o a.csv", "stats --plot a.png", "traffic --map a.png",
                                   "export -o a.xyz"])
def test_analysis_sees_through_links(run, tmp_path, link, words):
    command, flag, name = words.split()
    link(run / "trips.csv", tmp_path / name)
    assert "is a result of a run" in refusal(command, run, flag, tmp_path / name)


def test_analysis_spares_a_run_that_is_read_without_its_summary(run):
    for name in "run.json", ".lock":
        (run / name).unlink()
    assert "is a result of a run" in refusal("histogram", run, "--of", "speed", "-o", run / "stats.csv")


def test_analysis_spares_its_input_and_its_other_output(run, tmp_path):
    model = shutil.copy(STORED / "ring.json", tmp_path)
    assert "is the input" in refusal("layout", model, "-o", run / "../ring.json")
    assert "is the input" in refusal("network", run / "stats.csv", model, "-o", model)
    moved = shutil.copy(run / SNAPSHOT, tmp_path / "best.snapshot")
    assert "would be overwritten" in refusal("stats", run, "-o", moved)
    assert "two outputs" in refusal("stats", run, "-o", tmp_path / "a.svg", "--plot", tmp_path / "a.svg")


def test_analysis_writes_and_replaces_the_users_own_files(tmp_path):
    out = write_run(tmp_path / "one", {}, tick=[0, 1], order=[0, 1])
    for path in 2 * [out / "order.csv", out / "trips.csv", tmp_path / "stats.csv"]:
        call("stats", tmp_path, "-o", path)
        assert path.read_text() == call("stats", tmp_path)[0]
    assert "a run keeps that name" in refusal("stats", out, "-o", out / "traced.sel")
