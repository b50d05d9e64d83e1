"""--resume gives what an uninterrupted run gives, and refuses what it cannot."""

import json
import random
import shutil

import h5py
import jobs
import launch
import pytest
from jobs import settings

NO_FILES = settings(output__checkpoint_every="never", output__snapshot_every="never")


@pytest.fixture(scope="module")
def straight(tmp_path_factory):
    return launch.simulate(tmp_path_factory.mktemp("straight"), jobs.CONFIG, *settings(run__ticks=40))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return launch.simulate(tmp_path_factory.mktemp("finished"), jobs.CONFIG, ranks=2)


@pytest.fixture
def out(finished, tmp_path):
    """A run that is done at tick 25, with the checkpoints of ticks 20 and 25."""
    return shutil.copytree(finished, tmp_path / "out")


def resume(out, *extra, ticks=40, **options):
    return jobs.run(out.parent, "--resume", *settings(run__ticks=ticks), *extra, **options)


def test_each_leg_may_have_other_ranks_and_threads(out, straight):
    resume(out, ticks=30, ranks=7)
    resume(out, ticks=32, ranks=1, threads=4)
    resume(out, ticks=40, ranks=3, threads=2, env={"OMPI_MCA_io": "^ompio"})
    jobs.assert_same_results(out, straight, extra_snapshots=[25, 32])
    assert launch.summary(out)["first_tick"] == 32 and jobs.ticks_in(out / "checkpoints") == [32, 40]


def test_output_settings_take_effect(out, straight):
    resume(out, ticks=30)
    resume(out, *settings(output__stats_every=7, output__snapshot_every=4, output__afflates="none",
                          output__checkpoint_every=3, run__balance_every=0))
    assert jobs.stats_ticks(out) == [*range(0, 31, 2), 35, 40]
    assert jobs.ticks_in(out / "snapshots") == [0, 10, 20, 25, 30, 32, 36, 40]
    assert jobs.ticks_in(out / "checkpoints") == [39, 40]
    with h5py.File(out / "snapshots/snapshot_000036.h5") as snapshot:
        assert "particles" not in snapshot["data/36"]
    assert launch.summary(out)["digest"] == launch.summary(straight)["digest"]


def test_a_finished_run_is_left_alone(out):
    before = jobs.contents(out)
    assert "Nothing to do" in resume(out, ticks=25, ranks=2).stdout
    assert jobs.contents(out) == before


def test_run_json_of_format_1_is_still_read(tmp_path):
    out = shutil.copytree(launch.DATA / "finished_run", tmp_path / "out")
    config = launch.summary(out)["configuration"]
    assert "finished at tick 3" in jobs.run(tmp_path, "--resume", config=config).stdout


@pytest.mark.parametrize("has_run_json", [True, False])
@pytest.mark.parametrize("change, cause", [(settings(rules__slowing=0.2), "rules.slowing"),
                                           (settings(population__spring__rate=3), "population.spring.rate"),
                                           (settings(run__ticks=22), "already reached tick 25")])
def test_what_would_change_the_run_is_refused(out, change, cause, has_run_json):
    if not has_run_json:
        (out / "run.json").unlink()
    before = jobs.contents(out)
    assert cause in jobs.the_error(resume(out, *change, ranks=1 if has_run_json else 2, status=2).stderr)
    assert jobs.contents(out) == before


def test_it_starts_afresh_without_a_checkpoint(tmp_path, straight):
    out = tmp_path / "out"
    resume(out, *settings(output__checkpoint_every="never"), ticks=13)
    assert "Nothing to do" in resume(out, ticks=13).stdout
    resume(out)
    jobs.assert_same_results(out, straight, extra_snapshots=[13])


def test_a_finished_run_keeps_its_snapshots_through_later_jobs(out):
    resume(out, *settings(output__checkpoint_every="never"), ticks=33)
    launch.execute(["prlimit", "--fsize=50000", *launch.command(*jobs.arguments(
        out.parent, "--resume", *settings(run__ticks=34)))], launch.environment(), status=1)
    assert (launch.summary(out)["status"], launch.summary(out)["finished_tick"]) == ("failed", 33)
    resume(out, *NO_FILES, ticks=35)
    assert jobs.ticks_in(out / "snapshots") == [0, 10, 20, 25, 30, 33]


@pytest.mark.parametrize("run_json", [None, "{"])
def test_snapshots_of_an_unknown_run_are_not_wiped(out, run_json):
    shutil.rmtree(out / "checkpoints")
    (out / "run.json").unlink()
    if run_json:
        (out / "run.json").write_text(run_json)
    before = jobs.contents(out)
    assert "no readable run.json" in jobs.the_error(resume(out, status=2).stderr)
    assert jobs.contents(out) == before


def test_what_a_killed_write_left_is_cleared_away(out):
    left = [out / ".partial-215dda1474762baa-1f", out / "checkpoints/.partial-3f3e8c1dfa9f892f-2e"]
    for path in [*left, out / ".partial-notes"]:
        path.write_text("half")
    jobs.run(out.parent, "--force", *NO_FILES)
    assert list(out.rglob("*partial*")) == [out / ".partial-notes"]


def test_purged_checkpoints_do_not_cost_the_results(out):
    shutil.rmtree(out / "checkpoints")
    before = jobs.contents(out)
    assert "checkpoint of tick 25 is gone" in jobs.the_error(resume(out, status=1).stderr)
    assert jobs.contents(out) == before


def test_later_and_torn_rows_are_cut(out, straight):
    killed = {**launch.summary(out), "status": "running", "finished_tick": None}
    (out / "run.json").write_text(json.dumps(killed))
    (out / "checkpoints/checkpoint_000025.h5").unlink()
    with (out / "stats.csv").open("a") as stats:
        stats.write("2")
    populations = (out / "populations.csv").read_text()
    (out / "populations.csv").write_text(populations[:populations.index("\n22,") + 2])
    resume(out)
    jobs.assert_same_results(out, straight, extra_snapshots=[25])


@pytest.mark.parametrize("name, cut_at, ticks, missing", [
    ("stats.csv", "\n12,", 40, "7 ticks, from 12 to 24"),
    ("stats.csv", "\n24,", 40, "tick 24,"),
    ("stats.csv", "tick,aff", 40, "13 ticks, from 0 to 24"),
    ("stats.csv", "\n22,", 25, "3 ticks, from 22 to 25"),
    ("populations.csv", "\n20,spring", 40, "3 ticks, from 20 to 24")])
def test_a_table_that_was_cut_short_is_named_with_its_missing_ticks(out, name, cut_at, ticks, missing):
    text = (out / name).read_text()
    (out / name).write_text(text[:text.index(cut_at) + len(cut_at)])
    [warning] = [line for line in resume(out, ticks=ticks).stderr.splitlines() if "lacks" in line]
    assert f"warning: {out / name} lacks rows for {missing}" in warning


def test_a_change_of_schedule_is_no_gap_and_hides_none(out):
    for every, ticks in [(7, 27), (3, 28), (3, 34), (3, 34), (3, 37)]:
        assert resume(out, *settings(output__stats_every=every), ticks=ticks).stderr == ""
    lines = (out / "stats.csv").read_text().splitlines(keepends=True)
    (out / "stats.csv").write_text("".join(line for line in lines if not line.startswith("30,")))
    assert "lacks rows for tick 30," in resume(out).stderr


def test_a_table_saved_by_a_spreadsheet_is_not_added_to(out):
    (out / "stats.csv").write_text((out / "stats.csv").read_text().replace(",", ";"))
    before = jobs.contents(out)
    assert "stats.csv:1" in jobs.the_error(resume(out, status=2).stderr)
    assert jobs.contents(out) == before
    (out / "stats.csv").unlink()
    assert "stats.csv is gone" in resume(out).stderr
    assert jobs.stats_ticks(out) == list(range(26, 41, 2))


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x10
    path.write_bytes(data)


def flip_in(path, name):
    with h5py.File(path) as file:
        dataset = next(iter(file["data"].values()))[name]
        offset = dataset.id.get_offset() + random.Random(name).randrange(dataset.id.get_storage_size())
    flip(path, offset)


DAMAGE = {
    "empty": lambda path: path.write_bytes(b""),
    "half": lambda path: path.write_bytes(path.read_bytes()[:path.stat().st_size // 2]),
    "signature": lambda path: flip(path, 2),
    "heading": lambda path: flip_in(path, "particles/afflates/heading/y"),
    "index": lambda path: flip_in(path, "meshes/first"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_is_named_and_passed_over(out, straight, damage):
    DAMAGE[damage](out / "checkpoints/checkpoint_000025.h5")
    back_end = jobs.IO_BACK_ENDS[list(DAMAGE).index(damage) % 2]
    result = resume(out, ticks=30, ranks=3, env={"OMPI_MCA_io": back_end})
    assert result.stderr.count("checkpoint_000025.h5") == 1
    assert launch.summary(out)["first_tick"] == 20 and jobs.ticks_in(out / "checkpoints") == [20, 30]
    resume(out)
    jobs.assert_same_results(out, straight, extra_snapshots=[25])


def test_with_no_sound_checkpoint_nothing_is_touched(out):
    DAMAGE["half"](out / "checkpoints/checkpoint_000025.h5")
    DAMAGE["heading"](out / "checkpoints/checkpoint_000020.h5")
    before = jobs.contents(out)
    stderr = resume(out, ranks=3, status=1).stderr
    assert "checkpoint_000025.h5" in stderr and "checkpoint_000020.h5" in jobs.the_error(stderr)
    assert jobs.contents(out) == before
