"""Storage that fails on one rank, stalls, has no locks, is not shared, or is taken away."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import h5py
import jobs
import launch
import pytest
from jobs import ENDLESS, settings

TRACED = settings(trace__sample=20)
STALL_SECONDS = 9  # longer than the watchdog waits after a failure


@pytest.fixture(scope="module")
def faulty_disk(tmp_path_factory):
    return launch.preloading(launch.ROOT / "tests/support/faulty_disk.c", tmp_path_factory.mktemp("preload"))


@pytest.fixture(scope="module")
def straight(tmp_path_factory):
    return launch.simulate(tmp_path_factory.mktemp("straight"), jobs.CONFIG, *TRACED)


# Early writes are of data, whose failure HDF5 reports. Later ones are made inside its collective calls.
WRITE_FAULTS = [  # FAULT, FAULT_RANK, FAULT_FILES, FAULT_AT, back end, compression
    ("broken", 1, "/snapshot", 3, "ompio", 0),
    ("broken", 0, "/checkpoint", 2, "^ompio", 0),
    ("once", 1, "/checkpoint", 24, "^ompio", 0),
    ("once", 0, "/snapshot", 3, "ompio", 1),
    ("broken", "all", "/checkpoint", 30, "^ompio", 1),
    ("broken", 0, "/tracks", 3, "ompio", 0),
    ("once", 0, "/tracks", 7, "ompio", 0),
    ("slow", 1, "/checkpoint", 3, "ompio", 0),
]


@pytest.fixture(scope="module")
def faulty_jobs(tmp_path_factory, faulty_disk):
    """Each fault's folder, arguments and result. They mostly wait, so they run side by side."""
    def run(fault, folder):
        kind, rank, files, first, back_end, compress = fault
        words = [*TRACED, *settings(output__compress=compress)]
        env = {**faulty_disk, "FAULT": kind, "FAULT_RANK": rank, "FAULT_FILES": files, "FAULT_AT": first,
               "FAULT_SECONDS": STALL_SECONDS, "OMPI_MCA_io": back_end}
        return folder, words, jobs.run(folder, *words, ranks=2, env=env, status=None)

    def move_while_stuck(folder):
        env = {**faulty_disk, "FAULT": "slow", "FAULT_RANK": 1, "FAULT_FILES": "/checkpoint", "FAULT_AT": 3,
               "FAULT_SECONDS": launch.TIMEOUT // 2}
        with jobs.start(folder, ranks=2, env=env) as job:
            job.wait_until(lambda: any(job.out.glob("checkpoints/.partial-*/checkpoint")))
            job.out.rename(folder / "moved")
            job.finish()
        return job

    with ThreadPoolExecutor(len(WRITE_FAULTS) + 1) as pool:
        started = {each: pool.submit(run, each, tmp_path_factory.mktemp("fault")) for each in WRITE_FAULTS}
        return {**started, "moved": pool.submit(move_while_stuck, tmp_path_factory.mktemp("moved"))}


@pytest.mark.parametrize("fault", WRITE_FAULTS[:-1], ids=str)
def test_writes_that_fail_on_one_rank_end_the_job(faulty_jobs, straight, fault):
    folder, words, result = faulty_jobs[fault].result()
    out = folder / "out"
    assert result.returncode == 1, result.stderr
    error = jobs.the_error(result.stderr)
    assert f"cannot write {out}{fault[2]}" in error and ".h5: Input/output error" in error
    assert launch.summary(out)["status"] == "failed" and launch.summary(out)["error"] in error
    if published := [*out.glob("snapshots/*"), *out.glob("checkpoints/checkpoint*")]:
        launch.afflate("verify", *published)
    jobs.run(folder, "--resume", *words)
    jobs.assert_same_results(out, straight)
    assert (out / "tracks.h5").read_bytes() == (straight / "tracks.h5").read_bytes()


def test_a_write_that_stalls_is_waited_for(faulty_jobs, straight):
    folder, _, result = faulty_jobs[WRITE_FAULTS[-1]].result()
    assert result.returncode == 0 and "The stall is over" in result.stdout, result.stderr
    jobs.assert_same_results(folder / "out", straight)


def test_ranks_left_waiting_by_a_folder_that_was_moved_say_so(faulty_jobs):
    job = faulty_jobs["moved"].result()
    assert job.process.returncode == 1
    assert f"{job.out} was removed, moved or taken" in jobs.the_error(job.log.read_text())


@pytest.mark.parametrize("ranks", [1, 2])
def test_writing_does_without_locks(tmp_path, faulty_disk, straight, ranks):
    env = {**faulty_disk, "FAULT": "no_locks", "FAULT_RANK": "all", "FAULT_FILES": tmp_path / "out"}
    assert "cannot lock" in jobs.run(tmp_path, *TRACED, ranks=ranks, env=env).stderr
    jobs.assert_same_results(tmp_path / "out", straight)


def test_every_reader_does_without_locks(tmp_path, faulty_disk, straight):
    no_locks = {"env": {**faulty_disk, "FAULT": "no_locks", "HDF5_USE_FILE_LOCKING": ""}}
    snapshot = straight / "snapshots/snapshot_000025.h5"
    for command in ("info", "verify"):
        assert launch.summary(straight)["digest"] in launch.afflate(command, snapshot, **no_locks).stdout
    if launch.VIEW.exists():
        launch.afflate(snapshot, "--png", tmp_path / "view.png", program=launch.VIEW, **no_locks)
    with h5py.File(tmp_path / "table.h5", "w") as table:
        table.update({"x": [1.5], "y": [2.5], "vx": [0.1], "vy": [0.0]})
    config = "[space]\nregions = 4 4\n[population.table]\nfile = table.h5\n[trace]\nsample = 1\n"
    for ticks in (2, 4):
        jobs.run(tmp_path, "--resume", *settings(run__ticks=ticks), config=config, **no_locks)
    assert launch.summary(tmp_path / "out")["first_tick"] == 2


@pytest.mark.parametrize("flag, holders", [("--resume", []), ("--resume", [0]), ("--force", [0, 1])])
def test_ranks_that_see_different_folders_are_refused(tmp_path, straight, flag, holders):
    (tmp_path / "out.ini").write_text(jobs.CONFIG)
    for rank in (0, 1):
        (tmp_path / f"node{rank}").mkdir()
    for rank in holders:
        shutil.copytree(straight, tmp_path / f"node{rank}/out")
    result = launch.afflate("-c", 'cd "node$PMIX_RANK" && exec "$@"', "sh", launch.AFFLATE, "run",
                            tmp_path / "out.ini", "--out", "out", flag, *settings(run__ticks=30),
                            program="sh", ranks=2, cwd=tmp_path, status=2)
    assert "the ranks do not see the same folder: out" in jobs.the_error(result.stderr)
    assert not list(tmp_path.rglob("*partial*")) and len(list(tmp_path.rglob("run.json"))) == len(holders)
    for rank in holders:
        jobs.assert_same_results(tmp_path / f"node{rank}/out", straight)


BUSY = settings(output__snapshot_every=1, output__checkpoint_every=1, output__stats_every=1, trace__sample=5)
SILENT = settings(output__snapshot_every="never", output__checkpoint_every="never", output__stats_every="1e8")


@pytest.mark.parametrize("output, ranks, is_moved", [(BUSY, 1, False), (BUSY, 2, False), (BUSY, 2, True),
                                                     (SILENT, 2, False)])
def test_a_job_whose_folder_is_replaced_stops_and_writes_no_more(tmp_path, straight, output, ranks, is_moved):
    with jobs.start(tmp_path, *ENDLESS, *output, ranks=ranks) as job:
        job.wait_until(lambda: "tick 1/" in job.log.read_text())
        for rank in range(ranks):
            jobs.freeze(job.rank_id(rank))
        job.out.rename(tmp_path / "moved")
        if not is_moved:
            shutil.rmtree(tmp_path / "moved")
        jobs.run(tmp_path, *TRACED)
        before = jobs.contents(job.out)
        for rank_id in [job.rank_id(rank) for rank in range(ranks)]:
            os.kill(rank_id, signal.SIGCONT)
        assert job.finish() == 1
    assert f"{job.out} was removed, moved or taken" in jobs.the_error(job.log.read_text())
    assert jobs.contents(job.out) == before
    jobs.assert_same_results(job.out, straight)
