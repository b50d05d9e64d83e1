"""No command writes over a run's file or over its own input."""

import os
import shutil

import jobs
import launch
import pytest
from constructed import call, refusal, write_run
from launch import afflate

STORED = launch.DATA / "release_0.1.0"
SNAPSHOT = "snapshots/snapshot_000020.h5"
needs_viewer = pytest.mark.skipif(not launch.VIEW.exists(), reason="needs afflate-view")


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
    (out / "snapshots").mkdir(exist_ok=True)
    for name in "traced.sel", "snapshots/snapshot_000500.h5":
        assert "a run keeps that name" in refusal("stats", out, "-o", out / name)


def test_select_reads_a_runs_files_but_edits_none(run, tmp_path):
    (tmp_path / "link.sel").symlink_to(run / "traced.sel")
    before = jobs.contents(run)
    for path in *files_of(run), tmp_path / "link.sel":
        afflate("select", run / SNAPSHOT, "--file", path, "--clear", status=2)
    error = afflate("select", run / SNAPSHOT, "--file", "traced.sel", "--toggle", 1, cwd=run, status=2).stderr
    assert "traced.sel is a result of a run" in error
    assert afflate("select", run / SNAPSHOT, "--file", run / "traced.sel", "--show").stdout.startswith("id,x")
    assert jobs.contents(run) == before
    for expected in "2\n", "":
        assert afflate("select", run / SNAPSHOT, "--file", run / "mine.sel", "--clear",
                       *["--toggle", 2] * bool(expected)).stdout == expected


@pytest.mark.parametrize("action", ["--toggle 300", "--clear", "--sample 1", "--pick 1 1 --radius 1"])
def test_select_keeps_a_tables_columns(run, tmp_path, action):
    select, table = ["select", run / SNAPSHOT, "--file"], tmp_path / "table.csv"
    text = afflate(*select, tmp_path / "few.sel", "--sample", 5, "--show").stdout
    table.write_text(text)
    assert "would lose every column but id" in afflate(*select, table, *action.split(), status=2).stderr
    assert table.read_text() == text == afflate(*select, table, "--show").stdout


@needs_viewer
@pytest.mark.parametrize("flag, name", [("--png", "a.png"), ("--movie", "a.mp4")])
def test_the_viewer_draws_over_no_result_or_input(run, tmp_path, flag, name):
    before, path = jobs.contents(run), tmp_path / name
    for target in "stats.csv", SNAPSHOT:
        path.symlink_to(run / target)
        assert "is a result of a run" in afflate(run, flag, path, program=launch.VIEW, status=2).stderr
        path.unlink()
    path.write_text("1\n")
    error = afflate(run, "--selection", path, flag, path, program=launch.VIEW, status=2).stderr
    assert "is the input" in error and path.read_text() == "1\n" and jobs.contents(run) == before
