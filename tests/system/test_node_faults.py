"""A node that has no memory, scratch space or shared memory to spare neither hangs nor crashes a job."""

import os
import resource
import signal
import tempfile
from pathlib import Path

import jobs
import launch
import pytest
from jobs import ENDLESS
from test_run_faults import OWN_MOUNTS, skip_unless_allowed

# The job alone sees these two small file systems.
WITH_SMALL_SCRATCH = ('mount -t tmpfs -o size=40m tmpfs "$0" && mount -t tmpfs -o size=40m tmpfs /dev/shm && '
                      'exec "$@"')
SCRATCH_BYTES = 40 << 20
needs_own_allocator = pytest.mark.skipif(bool(launch.SANITIZER_FLAGS), reason="the sanitizer has its own")


@pytest.fixture
def disk_path():
    """A folder that the job's own /dev/shm does not hide."""
    with tempfile.TemporaryDirectory(dir=launch.BUILD) as folder:
        yield Path(folder).resolve()


def fill(folder):
    disk = os.statvfs(folder)
    assert disk.f_blocks * disk.f_frsize == SCRATCH_BYTES, "this is not the job's own file system"
    with pytest.raises(OSError, match="No space"):
        (folder / "filling").write_bytes(bytes(SCRATCH_BYTES))


def take_spare_memory(rank_id):
    jobs.freeze(rank_id)
    limit = int(Path(f"/proc/{rank_id}/statm").read_text().split()[0]) * resource.getpagesize()
    resource.prlimit(rank_id, resource.RLIMIT_AS, (limit, limit))
    os.kill(rank_id, signal.SIGCONT)


def test_full_scratch_and_shared_memory_do_not_touch_a_job(disk_path):
    scratch = disk_path / "scratch"
    scratch.mkdir()
    prefix = [*OWN_MOUNTS, "sh", "-c", WITH_SMALL_SCRATCH, scratch]
    skip_unless_allowed(*prefix, "true")
    env = {"TMPDIR": scratch, "OMPI_MCA_orte_tmpdir_base": scratch}
    with jobs.start(disk_path, *ENDLESS, ranks=2, env=env, prefix=prefix) as job:
        # MPI's own buffers take their pages as messages first pass through them.
        job.wait_for_checkpoint(50)
        for folder in scratch, "/dev/shm":
            fill(Path(f"/proc/{job.process.pid}/root{folder}"))
        job.wait_for_checkpoint(max(jobs.ticks_in(job.out / "checkpoints"), default=50) + 30)
        os.kill(job.rank_id(0), signal.SIGUSR1)
        assert job.finish() == 75, job.log.read_text()
    jobs.assert_resumes_right(disk_path)


@needs_own_allocator
@pytest.mark.parametrize("rank, env", [(0, {}), (1, {}), (1, {"OMPI_MCA_sharedfp": "sm"})], ids=str)
def test_a_rank_with_no_memory_to_spare_goes_on_or_ends_the_job(tmp_path, rank, env):
    """With `sm`, the rank is left waiting in H5Fcreate, and only the watchdog can end the job."""
    with jobs.start(tmp_path, *ENDLESS, ranks=2, env=env) as job:
        job.wait_for_checkpoint(20)
        rank_id = job.rank_id(rank)
        take_spare_memory(rank_id)
        goal = max(jobs.ticks_in(job.out / "checkpoints"), default=20) + 30
        job.wait_until(lambda: "afflate: error" in job.log.read_text()
                       or max(jobs.ticks_in(job.out / "checkpoints"), default=0) >= goal)
        if "afflate: error" not in job.log.read_text():  # a launcher that is already ending dies of it
            job.process.send_signal(signal.SIGUSR1)
        if job.finish() != 75:
            assert job.finish() == 1 and "out of memory" in jobs.the_error(job.log.read_text())
    jobs.assert_resumes_right(tmp_path)
