"""A killed run loses little: timed checkpoints, the snapshots that --resume keeps, and their sidecar."""

import json
import shutil
from xml.etree import ElementTree

import h5py
import jobs
import launch
import pytest
from jobs import ENDLESS, settings

UNSAVED = jobs.CONFIG.replace("checkpoint_every = 10", "")
TINY = """
[space]
regions = 4 4
[run]
ticks = 1
[population.a]
count = 20
[output]
snapshot_every = 1
fields = count
"""


def listed_ticks(out):
    times = ElementTree.parse(out / "snapshots.xmf").findall(".//Grid[@Name='meshes']/Time")
    return [int(time.get("Value")) for time in times]


@pytest.mark.parametrize("given, interval", [
    ({}, "0:15:00"), ({"output__checkpoint_every": "never"}, "none"),
    ({"output__checkpoint_every": "never", "output__checkpoint_interval": 90}, "1:30:00")])
def test_the_interval_is_15_minutes_unless_no_checkpoint_is_wanted(tmp_path, given, interval):
    out = launch.simulate(tmp_path, TINY, *settings(run__walltime="9:00:00", **given))
    assert launch.summary(out)["settings"]["output"]["checkpoint_interval"] == interval


def test_ranks_checkpoint_together_by_the_clock_and_go_on(tmp_path):
    sparse = settings(output__snapshot_every="last", output__stats_every=100)
    with jobs.start(tmp_path, *ENDLESS, *sparse, *settings(output__checkpoint_interval="0:01"),
                    config=UNSAVED, ranks=3) as job:
        job.wait_until(lambda: len(jobs.ticks_in(job.out / "checkpoints")) > 1)
        assert launch.summary(job.out)["status"] == "running"
    job.finish()
    newest = jobs.ticks_in(job.out / "checkpoints")[-1]
    jobs.assert_resumes_right(tmp_path, *sparse, config=UNSAVED)
    assert launch.summary(job.out)["first_tick"] == newest


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return launch.simulate(tmp_path_factory.mktemp("finished"), jobs.CONFIG, *settings(run__ticks=40))


@pytest.fixture(params=[None, 30], ids=["no checkpoint", "checkpoint"])
def killed(request, finished, tmp_path):
    """What a kill leaves just after the snapshot of tick 40."""
    out = shutil.copytree(finished, tmp_path / "out")
    state = {"status": "running", "finished_tick": None, "checkpoint": request.param}
    (out / "run.json").write_text(json.dumps(launch.summary(out) | state))
    for tick in {30, 40} - {request.param}:
        (out / f"checkpoints/checkpoint_{tick:06}.h5").unlink()
    return out


@pytest.mark.parametrize("change, cause", [(settings(run__ticks=35), "already reached tick 40"),
                                           (settings(run__ticks=50, rules__slowing=0.2), "rules.slowing")])
def test_a_job_that_would_disown_snapshots_is_refused(killed, change, cause):
    before = jobs.contents(killed)
    assert cause in jobs.the_error(jobs.run(killed.parent, "--resume", *change, ranks=2, status=2).stderr)
    assert jobs.contents(killed) == before


def test_snapshots_off_the_new_schedule_stay(killed, finished):
    jobs.run(killed.parent, "--resume", *settings(run__ticks=41, output__snapshot_every="last"))
    assert jobs.ticks_in(killed / "snapshots") == listed_ticks(killed) == [0, 10, 20, 30, 40, 41]
    for path in (finished / "snapshots").iterdir():
        assert (killed / "snapshots" / path.name).read_bytes() == path.read_bytes()


def test_snapshots_stay_if_the_job_ends_before_it_reaches_them(killed):
    arguments = jobs.arguments(killed.parent, "--resume", *settings(run__ticks=50))
    launch.execute(["prlimit", "--fsize=50000", *launch.command(*arguments)], launch.environment(), status=1)
    assert jobs.ticks_in(killed / "snapshots") == [0, 10, 20, 30, 40]
    launch.afflate("verify", *(killed / "snapshots").iterdir())


def test_a_snapshot_that_is_due_again_is_replaced(killed):
    jobs.run(killed.parent, "--resume", *settings(run__ticks=40, output__fields="count"))
    with h5py.File(killed / "snapshots/snapshot_000040.h5") as file:
        assert "density" not in file["data/40/meshes"]
    assert "snapshot_000040.h5:/data/40/meshes/density" not in (killed / "snapshots.xmf").read_text()


def test_the_sidecar_costs_no_more_than_the_snapshots(tmp_path):
    """The shell's count of bytes written takes in those of a child that has ended."""
    words = launch.command(*jobs.arguments(tmp_path, *settings(run__ticks=200), config=TINY))
    script = '"$@" && grep wchar /proc/$$/io'
    report = launch.execute(["sh", "-c", script, "sh", *words], launch.environment())
    stored = sum(path.stat().st_size for path in (tmp_path / "out/snapshots").iterdir())
    assert stored / 2 < int(report.stdout.split()[-1]) < 3 * stored
    assert listed_ticks(tmp_path / "out") == list(range(201))


def test_a_failed_job_lists_all_its_snapshots(tmp_path):
    jobs.run(tmp_path, *settings(run__ticks=99), config=TINY + "[rule]\nstep = if(tick < 57, 1, 2)", status=1)
    assert listed_ticks(tmp_path / "out") == list(range(58))
