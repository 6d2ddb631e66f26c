"""What the first release stored still opens. test_container.py has its layers."""

import json
import os
from pathlib import Path

from conftest import BINARY
from first_release import CELL, CONFIG, on_x86_64, restore
from release_lab import wheel
from tiny_project import cells_of, make_project, make_venv
from toolchain_lab import outcomes, record_of

pytestmark = on_x86_64


def test_a_record_is_rebuilt_from_the_stored_toolchain_and_old_objects_miss(kernelwheel, tmp_path):
    make_project(restore(tmp_path) / "project", CONFIG)
    old = json.loads((tmp_path / "wheelhouse" / CELL / "build-record.json").read_text())
    # A toolchain holds its own path.
    in_mnt = [
        "--mount",
        "--map-root-user",
        "sh",
        "-c",
        'mount --bind . /mnt && cd /mnt && exec "$@"',
        "sh",
        BINARY,
    ]
    flags = ["--json", "--from-record=wheelhouse", "--conda-channel=file:///nowhere"]
    env = {
        "KERNELWHEEL_CACHE_DIR": "/mnt/cache",
        "NVCC_APPEND_FLAGS": "-allow-unsupported-compiler",
    }

    result = kernelwheel(*in_mnt, "build", "project", *flags, program="unshare", env=env)

    assert "providing" not in result.stderr
    assert "building again, as its" in result.stderr
    cell = {"log": tmp_path / Path(cells_of(result)[0]["log"]).relative_to("/mnt")}
    assert record_of(cell)["toolchain"] == old["toolchain"]
    assert outcomes([cell], "answer.c") == ["compiled"]


def test_the_cache_keeps_its_counts_and_its_misses(kernelwheel, tmp_path):
    restore(tmp_path)
    stats = json.loads(kernelwheel("cache", "stats", "--json").stdout)
    assert (stats["misses"], stats["entries"]) == (2, 5)
    assert min(stats["disk"]["toolchains"], stats["disk"]["layers"]) > 0
    assert "answer.c: it was not compiled before" in kernelwheel("cache", "explain").stdout


def test_an_index_takes_a_new_wheel_and_keeps_all_that_it_knew(kernelwheel, tmp_path):
    state = restore(tmp_path) / "site/kernelwheel-index.json"
    (old,) = json.loads(state.read_text())["wheels"]
    wheel(tmp_path / "dist", "1.0+cpu")

    kernelwheel("release", "dist", "--index", "site")

    kept, _ = json.loads(state.read_text())["wheels"]
    assert {key: kept[key] for key in old} == old
    assert old["sha256"] in (tmp_path / "site/cu121/tiny/index.html").read_text()
    select = ["select", "site", "--package=tiny", "--env", make_venv(tmp_path / "env")]
    assert "tiny==1.0+cu121" in kernelwheel(*select, env={"PATH": os.defpath}).stdout


def test_release_reads_a_record(kernelwheel, tmp_path):
    folder = restore(tmp_path) / "wheelhouse" / CELL
    name = json.loads((folder / "build-record.json").read_text())["wheel"]["file"]
    wheel(tmp_path / "dist", "1.0+cu121").rename(folder / name)
    assert "[wheel-altered]" in kernelwheel("release", "wheelhouse", status=1).stderr
