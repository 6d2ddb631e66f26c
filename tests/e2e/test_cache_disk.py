"""`cache stats` and `cache prune`, beside du."""

import fcntl
import json
import os
import random
import shutil
import time

import pytest
from conftest import BINARY
from tiny_project import cells_of, make_project, make_wheel
from wheel_lab import run


def du(*folders):
    return int(run("du", "-scB1", *folders).stdout.split()[-2])


@pytest.fixture
def cache(kernelwheel):
    def command(*arguments):
        return json.loads(kernelwheel("cache", *arguments, "--json").stdout)

    return command


@pytest.fixture
def own_uv(tmp_path, monkeypatch):
    """A cache for uv, and the package `ballast` of 3 MB to download into it."""
    make_wheel(tmp_path / "links", "ballast", "1", {"ballast.py": "#" * 3_000_000})
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path / "links"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    return tmp_path / "uv"


def test_stats_count_what_du_counts_and_prune_frees_it(build, cache, project, tmp_path, own_uv):
    make_project(project, requires=["ballast"])
    build("--work-dir=work")
    (tmp_path / "work/0123456789ab").mkdir()
    folders = [tmp_path / "cache", tmp_path / "work", own_uv]
    disk = cache("stats")["disk"]
    assert disk["downloads"] > 3_000_000 and disk["work_folders"] > 0 and disk["compiles"] > 0
    assert 0 <= du(*folders) - disk["total"] < 200_000

    assert cache("prune")["removed"] == []
    assert cache("prune", "--max-size=0", "--dry-run")["removed"]
    assert cache("stats")["disk"] == disk
    result = cache("prune", "--max-size=2MB")
    assert result["kept"] == [] and result["size_after"] == cache("stats")["disk"]["total"]
    assert du(*folders) < 2_200_000 and (tmp_path / "work/0123456789ab").exists()
    assert cells_of(build("--work-dir=work", "--force"))[0]["status"] == "built"


def test_prune_by_age_takes_only_what_is_old(cache, tmp_path):
    names = ["toolchains/cuda-{}", "builder/layers-1/images/{}", "work/{}", "compile/entries/ab/{}"]
    old, new = ([tmp_path / "cache" / name.format(x * 12) for name in names] for x in "ab")
    for path in old + new:
        path.mkdir(parents=True)
    for path in old:
        os.utime(path, (time.time() - 8 * 86400,) * 2)
    assert len(cache("prune", "--older-than=1w")["removed"]) == 4
    assert [path.exists() for path in old + new] == [False] * 4 + [True] * 4


def test_prune_leaves_what_a_running_build_uses(build, project, tmp_path):
    (tmp_path / "cache/toolchains/cuda-1").mkdir(parents=True)
    prune = f"run({str(BINARY)!r}, 'cache', 'prune', '--max-size=0')"
    make_project(project, before=prune)
    build()
    [log] = tmp_path.glob("wheelhouse/*/build.log")
    assert log.read_text().count("a build may be using it") == 2


def test_a_package_that_another_program_downloaded_stays(build, cache, project, tmp_path, own_uv):
    run("uv", "pip", "install", "--target", tmp_path / "theirs", "ballast")
    make_project(project, requires=["ballast"])
    build()
    assert cache("stats")["disk"]["downloads"] == 0
    cache("prune", "--max-size=0")
    assert du(own_uv) > 3_000_000


def test_rebuilding_leaves_no_copy_of_the_wheel_in_uvs_cache(build, project, own_uv):
    make_project(project)
    for seed in range(2):
        (project / "tiny/data").write_bytes(random.Random(seed).randbytes(2_000_000))
        build()
    assert du(own_uv) < 1_000_000


def test_the_work_folder_of_a_vanished_project_goes_by_itself(build, project, tmp_path):
    gone = make_project(tmp_path / "gone", before="sys.exit(1)")
    build(project=gone, status=1)
    [folder] = (tmp_path / "cache/work").iterdir()
    shutil.rmtree(gone)
    make_project(project)
    with open(folder / "in-use") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        build()
        assert folder.exists()
    build()
    assert not folder.exists()


@pytest.mark.parametrize("flag", ["--older-than=30", "--max-size=much"])
def test_a_limit_without_a_meaning_is_refused(kernelwheel, flag):
    assert "hint: write it" in kernelwheel("cache", "prune", flag, status=2).stderr
