"""Compile shards, exported caches and time limits. Each machine has a cache of its own."""

import json
import subprocess
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT
from tiny_project import KERNEL, cells_of, make_project, statuses, write
from toolchain_lab import record_of

CUDA = "toolkit = 'cu130'\ngpu-arch = '9.0'"


def kernels(count):
    return {
        f"csrc/k{n}.cu": KERNEL.replace("fill", f"fill{n}").replace("launch", f"launch{n}")
        for n in range(count)
    }


def device_steps(record):
    steps = [
        (Path(unit["source"]).name, step["name"])
        for unit in record["compiles"]
        for step in unit["steps"]
    ]
    return sorted(f"{source} {name[6:]}" for source, name in steps if name.startswith("ptxas"))


@pytest.fixture
def on(build, tmp_path):
    def run(machine, *flags, **options):
        return build(
            "--cache-dir",
            tmp_path / machine,
            "--out",
            tmp_path / f"out-{machine}",
            *flags,
            **options,
        )

    return run


@pytest.fixture
def shard(on, kernelwheel, tmp_path):
    """Runs it, and gives the last machine its compiles. Returns what it compiled for the GPU."""

    def run(index, count, *flags):
        name = f"m{index}-{count}"
        (cell,) = cells_of(on(name, f"--compile-shard={index}/{count}", *flags))
        assert (cell["status"], cell["wheel"], cell["warnings"]) == ("compiled", None, [])
        assert not list(tmp_path.glob(f"out-{name}/**/*.whl"))
        kernelwheel("cache", "export", f"{name}.zip", "--cache-dir", name)
        kernelwheel("cache", "import", f"{name}.zip", "--cache-dir", "last")
        return device_steps(json.loads(Path(cell["log"]).with_suffix(".json").read_text()))

    return run


def test_the_last_build_is_all_hits_and_has_a_lone_builds_bytes(on, shard, project):
    make_project(project, CUDA, 'libraries += ["-Wl,--require-defined=answer"]', files=kernels(4))
    assert [shard(1, 2), shard(2, 2)] == [
        ["k0.cu sm_90", "k2.cu sm_90"],
        ["k1.cu sm_90", "k3.cu sm_90"],
    ]
    (last,), (lone,) = cells_of(on("last")), cells_of(on("lone"))
    assert last["compiles"] == {"compiled": 0, "shared": 6, "uncached": 0}
    assert Path(last["wheel"]).read_bytes() == Path(lone["wheel"]).read_bytes()


def test_a_files_architectures_are_divided_and_a_lost_shard_costs_only_time(on, shard, project):
    make_project(project, CUDA.replace("'9.0'", "'8.0 8.9 9.0'"), files=kernels(1))
    assert [shard(1, 3), shard(3, 3)] == [["k0.cu sm_80"], ["k0.cu sm_90"]]
    (last,), (lone,) = cells_of(on("last")), cells_of(on("lone"))
    assert device_steps(record_of(last)) == ["k0.cu sm_89"]
    assert Path(last["wheel"]).read_bytes() == Path(lone["wheel"]).read_bytes()


def test_earlier_times_balance_the_shards(on, shard, project, tmp_path):
    make_project(project, CUDA, 'print("offered", os.environ["MAX_JOBS"])', files=kernels(3))
    record = record_of(cells_of(on("lone"))[0])
    for unit in record["compiles"]:
        for step in unit["steps"]:
            step["seconds"] = 100 if unit["source"].endswith("k2.cu") else 1
    write(tmp_path, {"times/build-record.json": json.dumps(record)})
    times = ["--compile-times", tmp_path / "times", "--jobs=2"]
    assert [shard(1, 2, *times), shard(2, 2, *times)] == [
        ["k2.cu sm_90"],
        ["k0.cu sm_90", "k1.cu sm_90"],
    ]
    # More than can run, so that the longest can go first.
    assert "offered 8" in next(tmp_path.glob("out-m1-2/*/*.log")).read_text()
    assert "not there" in on("x", "--compile-shard=1/2", "--compile-times=none", status=1).stderr


GENERATE = """
include = "-I" + sysconfig.get_path("include")
pathlib.Path("check.c").write_text("#include <absent.h>")
assert subprocess.run(["cc", "-fPIC", include, "-c", "check.c", "-o", "check.o"]).returncode != 0
for name in "ab":
    run("cc", "-fPIC", include, "-c", f"tool/{name}.c", "-o", f"{name}.o")
run("cc", "-fPIC", include, "-c", "tool/tool.c", "-o", "tool.o")
run("cc", "tool.o", "a.o", "b.o", "-o", "generate")
pathlib.Path("csrc/made.h").write_bytes(subprocess.check_output("./generate"))
"""


def test_checks_and_generators_still_work(on, shard, project):
    files = {name: '#include "made.h"\n' + text for name, text in kernels(2).items()}
    files |= {f"tool/{name}.c": f"int {name}(void) {{ return 1; }}" for name in "ab"}
    files["tool/tool.c"] = (
        '#include <stdio.h>\nint a(), b();\nint main() { printf("// %d", a() + b()); }'
    )
    make_project(project, CUDA, GENERATE, files=files)
    assert [shard(1, 2), shard(2, 2)] == [["k0.cu sm_90"], ["k1.cu sm_90"]]
    assert device_steps(record_of(cells_of(on("last"))[0])) == []


def test_no_stand_in_is_left_where_a_later_build_would_find_it(on, project, tmp_path):
    kept = tmp_path / "kept.o"
    before = f"""include = "-I" + sysconfig.get_path("include")
run("cc", "-fPIC", include, "-c", "csrc/answer.c", "-o", "{kept}")"""
    make_project(project, before=before)
    for index in [1, 2]:
        on(str(index), f"--compile-shard={index}/2")
        assert b"answer" in kept.read_bytes()


def test_cmake(on, shard, project):
    subprocess.run(["cp", "-r", ROOT / "examples/saxpy", project], check=True)
    flags = ["--python=3.12", "--gpu-arch=8.0,9.0", "--build-dir", project.parent / "kept"]
    first, second = shard(1, 2, *flags), shard(2, 2, *flags)
    assert first and second and not set(first) & set(second)
    assert not (project.parent / "kept").exists()
    assert device_steps(record_of(cells_of(on("last", *flags[:2]))[0])) == []


def test_a_shard_fails_for_a_file_of_its_own(on, project):
    make_project(project, CUDA, files={**kernels(1), "csrc/k1.cu": "broken"})
    assert statuses(on("a", "--compile-shard=1/2")) == ["compiled"]
    assert "k1.cu" in on("b", "--compile-shard=2/2", status=1).stderr
    assert "that is off" in on("c", "--compile-shard=1/2", "--no-cache", status=2).stderr


def test_export_holds_a_runs_entries_and_a_damaged_file_is_refused(
    on, kernelwheel, project, tmp_path
):
    def export(name, *flags):
        return json.loads(
            kernelwheel("cache", "export", name, "--cache-dir=a", "--json", *flags).stdout
        )["entries"]

    make_project(project)
    on("a")
    export("first.zip")
    write(project, {"csrc/answer.c": "int answer(void) { return 43; }"})
    on("a")
    assert 0 < export("run.zip") < export("all.zip", "--all")

    whole = (tmp_path / "run.zip").read_bytes()
    with (
        zipfile.ZipFile(tmp_path / "run.zip") as sound,
        zipfile.ZipFile(tmp_path / "swapped.zip", "w") as swapped,
    ):
        names = sound.namelist()
        for name, other in zip(names, [names[1], names[0], *names[2:]], strict=True):
            swapped.writestr(name, sound.read(other))
    for damaged in [
        whole[:-9],
        whole[:150] + bytes([whole[150] ^ 1]) + whole[151:],
        (tmp_path / "swapped.zip").read_bytes(),
        b"",
    ]:
        (tmp_path / "bad.zip").write_bytes(damaged)
        assert (
            "bad.zip cannot be imported"
            in kernelwheel(
                "cache", "import", "first.zip", "bad.zip", "--cache-dir=b", status=1
            ).stderr
        )
        assert not (tmp_path / "b/compile/entries").exists()

    kernelwheel("cache", "import", "run.zip", "first.zip", "--cache-dir=b")
    assert cells_of(on("b"))[0]["compiles"]["compiled"] == 0


def test_a_time_limit_has_its_own_exit_code_and_a_rerun_goes_on(on, project, tmp_path):
    after = f"import time\nwhile os.path.exists({str(tmp_path / 'hold')!r}): time.sleep(0.1)"
    make_project(project, after=after)
    on("a")
    write(tmp_path, {"hold": "", "project/tiny/more.py": ""})
    result = on("a", "--time-limit=3s", status=75)
    assert (statuses(result), json.loads(result.stdout)["ok"]) == (["stopped"], False)
    (tmp_path / "hold").unlink()
    (cell,) = cells_of(on("a", "--time-limit=1h"))
    assert (cell["status"], cell["compiles"]["compiled"]) == ("built", 0)
