"""`build`, `repair` and `release`: killed at random moments, on a full disk, and two at once.

Each replaces or adds to an earlier result. Nothing of that may be lost, and a rerun must give the
bytes of an undisturbed run.
"""

import glob
import os
import random
import shutil
import signal
import subprocess
import tarfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from conftest import BINARY
from release_lab import contents, listed, matrix
from tiny_project import make_project, write
from wheel_lab import large_library, run

pytest_plugins = ["wheel_lab"]

KILLS = int(os.environ.get("KERNELWHEEL_TEST_KILLS", "8"))


@dataclass
class Job:
    """It writes only below `disk`, whose state before it is kept in `start`."""

    arguments: list
    disk: Path
    start: Path

    def reset(self):
        shutil.rmtree(self.disk)
        shutil.copytree(self.start, self.disk, symlinks=True)

    def begin(self, prefix=()):
        variables = {**os.environ, "KERNELWHEEL_CACHE_DIR": "cache", "TMPDIR": f"{self.disk}/tmp"}
        command = [*prefix, BINARY, *self.arguments]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.disk, env=variables, **pipes)

    def finish(self):
        process = self.begin()
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
        return results(self.disk)


def results(disk):
    """Without the log and the record of a build, which hold times."""
    files = contents(disk / "out")
    return {name: data for name, data in files.items() if "/build" not in name}


@pytest.fixture(params=["build", "repair", "release"])
def job(request, lab, tmp_path):
    disk = tmp_path / "disk"
    (disk / "tmp").mkdir(parents=True)
    if request.param == "build":
        project = make_project(tmp_path / "tiny", "python = '3.12 3.13'")
        sdist = tmp_path / "tiny.tar.gz"

        def pack(seed):
            write(project, {"csrc/answer.c": f"int answer(void) {{ return {seed}; }}"})
            (project / "tiny/data").write_bytes(random.Random(seed).randbytes(300_000))
            with tarfile.open(sdist, "w:gz") as archive:
                archive.add(project, "tiny")

        pack(1)
        arguments = ["build", sdist, "--out", "out"]
        Job(arguments, disk, disk).finish()
        shutil.rmtree(disk / "cache")
        pack(2)
    elif request.param == "repair":
        wheel = lab.extension_wheel(large_library(lab, "x/liba.so", 12))
        arguments = ["repair", wheel, "-w", "out"]
        Job([*arguments, "--strip"], disk, disk).finish()
    else:
        labels = [f"cu12{minor}" for minor in range(10)]
        matrix(tmp_path / "old", labels=labels[:5])
        matrix(tmp_path / "new", "1.1", labels)
        Job(["release", tmp_path / "old", "--index", "out"], disk, disk).finish()
        arguments = ["release", tmp_path / "new", "--index", "out"]
    return Job(arguments, disk, shutil.copytree(disk, tmp_path / "start"))


def assert_nothing_is_lost(disk, before, after):
    now = results(disk)
    assert set(now) >= set(before)
    for name, data in now.items():
        if ".kernelwheel-" not in name:
            assert data in (before.get(name), after.get(name)), name
    if "index.html" in before:
        listed(disk / "out")


def test_killed_at_random_moments(job):
    before, began = results(job.disk), time.monotonic()
    after = job.finish()
    seconds = time.monotonic() - began
    assert after != before
    generator, killed = random.Random(9), 0
    for turn in range(KILLS):
        job.reset()
        process = job.begin()
        time.sleep(seconds * (turn + generator.random()) / KILLS)
        process.kill()
        process.communicate()
        killed += process.returncode == -signal.SIGKILL
        assert_nothing_is_lost(job.disk, before, after)
        assert job.finish() == after
        deadline = time.monotonic() + 60
        # A kill just after a temporary folder was made may leave that, empty.
        while glob.glob(f"{job.disk}/tmp/kernelwheel-*/*"):
            assert time.monotonic() < deadline
            time.sleep(0.05)
    assert killed > 0


def test_two_at_once(job):
    after = job.finish()
    job.reset()
    for process in [job.begin(), job.begin()]:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert results(job.disk) == after


# Runs the command on a disk with $1 kB to spare, keeps what that leaves, and runs it with room.
SMALL_DISK = """
    disk=$PWD spare=$1; shift
    mount -t tmpfs none "$disk" && cd "$disk" && cp -a ../start/. . || exit
    mount -o remount,size=$(($(df -k --output=used . | tail -1) + spare))k "$disk" || exit
    "$@"; echo "exit $?" >&2; cp -a . ../full
    mount -o remount,size=1g "$disk" && "$@" && cp -a . ../roomy
"""


def test_a_full_disk(job, tmp_path):
    before, after = results(job.disk), job.finish()
    needed = int(run("du", "-sk", job.disk / "out").stdout.split()[0])
    failures = 0
    # A build takes several times its results for its work.
    for share in (0, 0.1, 0.4, 0.9, 1.5, 2.5, 4):
        spare = str(int(needed * share))
        process = job.begin(["unshare", "-Urm", "sh", "-c", SMALL_DISK, "sh", spare])
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
        if "exit 0" not in errors:
            failures += 1
            assert "exit 1\n" in errors and "No space left on device" in errors, errors
        assert_nothing_is_lost(tmp_path / "full", before, after)
        assert results(tmp_path / "roomy") == after
        for name in ("full", "roomy"):
            shutil.rmtree(tmp_path / name)
    assert failures >= 3


def test_a_disk_that_fills_up_within_a_staged_file(tmp_path):
    project = make_project(tmp_path / "tiny", "python = '3.12'")
    (project / "tiny/data").write_bytes(bytes(8_000_000))
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=4m none disk && exec "$@"'
    command = [BINARY, "build", project, "--cache-dir", "cache", "--work-dir", "disk"]
    done = subprocess.run(
        ["unshare", "-Urm", "sh", "-c", script, "sh", *command],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "No space left on device" in done.stderr, done.stderr
