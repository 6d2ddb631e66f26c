"""A cell's life: its wheel, its records, its tests and its failures."""

import hashlib
import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BINARY
from tiny_project import CPU, KERNEL, cells_of, make_project, members_of, snapshot, statuses, write

CUDA = "toolkit = 'cu130'\ngpu-arch = '9.0'\n"


def test_a_kernel_is_compiled_once_for_three_pythons(build, project):
    config = CUDA + "python = '3.11 3.12 3.13'\nenvironment = { SWITCH = 'on', MY_TOKEN = 'hush' }"
    make_project(project, config, files={"csrc/kernel.cu": KERNEL})
    before = snapshot(project)
    cells = cells_of(build())
    assert snapshot(project) == before

    records = [
        json.loads((Path(cell["wheel"]).parent / "build-record.json").read_text()) for cell in cells
    ]
    outcomes = {}
    for unit in (unit for record in records for unit in record["compiles"]):
        outcomes.setdefault(unit["source"], []).append(unit["outcome"])
    assert sorted(outcomes["csrc/kernel.cu"]) == ["compiled", "shared", "shared"]
    assert outcomes["csrc/module.c"] == ["compiled"] * 3

    wheel = Path(cells[1]["wheel"])
    assert wheel.name.startswith("tiny-1.0+cu130-cp312-cp312-manylinux")
    assert b"Version: 1.0+cu130\n" in members_of(cells[1])["tiny-1.0+cu130.dist-info/METADATA"]
    assert records[1]["schema"] == 1
    assert records[1]["wheel"]["sha256"] == hashlib.sha256(wheel.read_bytes()).hexdigest()
    assert {"python", "nvcc", "uv", "gcc"} <= set(records[1]["tools"])
    judged = subprocess.check_output(["auditwheel", "show", wheel], text=True)
    assert re.search(r'"(manylinux\w+)"', judged)[1] in wheel.name

    info = dict(
        line.split("=", 1) for line in (wheel.parent / "build-info.txt").read_text().splitlines()
    )
    assert info["python"].startswith("3.12.")
    assert (info["torch"], info["cuda_available"], info["SWITCH"]) == ("None", "False", "on")
    assert info["platform"] in wheel.name
    assert not [file for file in wheel.parent.iterdir() if b"hush" in file.read_bytes()]


def test_the_closing_table_and_plain_progress(kernelwheel, project):
    make_project(project)
    result = kernelwheel("build", project)
    assert re.search(
        rf"cp312-cpu-{CPU} +built +tiny-1.0\+cpu-\S+\.whl +[\d.]+ kB +[\d.]+s +0 of 2",
        result.stdout,
    )
    assert f"cp312-cpu-{CPU}: compile\n" in result.stderr
    assert "\x1b" not in result.stdout + result.stderr


@pytest.mark.parametrize("no_color", ["", "1"])
def test_live_progress_on_a_terminal(project, tmp_path, no_color):
    make_project(project)
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    command = [BINARY, "build", project, "--cache-dir", "cache"]
    process = subprocess.Popen(command, cwd=tmp_path, env=env, stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""
    with pytest.raises(OSError):  # Reading fails once the other end is closed.
        while True:
            screen += os.read(ours, 4096)
    os.close(ours)
    assert process.wait() == 0
    assert b"0 of 1 cells done" in screen
    assert b"\x1b[2F\x1b[J" in screen
    assert (b"\x1b[32m" in screen) == (not no_color)


def test_a_failed_cell_shows_the_first_error_and_spares_the_others(build, project):
    broken = """
        #include <Python.h>
        #warning "error: this is only a warning"
        #if PY_MINOR_VERSION == 12
        int first(void) { return undeclared; }
        int second(void) { return another; }
        #endif
    """
    make_project(project, "python = '3.11 3.12 3.13'", files={"csrc/broken.c": broken})
    result = build(status=1)
    assert statuses(result) == ["built", "failed", "built"]
    assert re.search(r"cause: csrc/broken.c:5:\d+: error: .undeclared", result.stderr)
    assert "another" not in result.stderr
    assert "another" in Path(cells_of(result)[1]["log"]).read_text()
    assert statuses(build(status=1)) == ["up-to-date", "failed", "up-to-date"]


def test_an_error_of_nvcc_is_found_too(build, project):
    make_project(project, CUDA, files={"csrc/kernel.cu": "__global__ void k() { nothing(); }"})
    assert 'csrc/kernel.cu(1): error: identifier "nothing" is undefined' in build(status=1).stderr


@pytest.mark.parametrize(
    ("hooks", "message"),
    [
        ({"after": "os.remove(wheel)"}, "left no wheel"),
        ({"after": "os.link(wheel, wheel.replace('tiny-1.0', 'tiny-2.0'))"}, "left 2 wheels"),
        ({"before": "tag = 'py3-none-any'"}, "built a pure wheel"),
        ({"before": "raise RuntimeError('no luck')"}, "cause: RuntimeError: no luck"),
        ({"config": "require = ['tiny/_C*.so', 'tiny/data/*']"}, "tiny/data/*"),
        ({"files": {"tiny/__init__.py": "import absent"}}, "No module named 'absent'"),
        ({"files": {"tiny/__init__.py": "import absent"}}, "dependencies, or to test-requires"),
        ({"files": {"tiny/__init__.py": "import os; os.abort()"}}, "import tiny: SIGABRT"),
        ({"files": {"tiny/__init__.py": "", "csrc/answer.c": "int other;"}}, "answer"),
        ({"config": "test-command = 'echo went wrong; exit 3'"}, "exited with 3: went wrong"),
    ],
)
def test_a_cell_fails_and_says_why(build, project, tmp_path, hooks, message):
    make_project(project, **hooks)
    assert message in build(status=1).stderr
    assert not list(tmp_path.glob("wheelhouse/*/*.whl"))


def test_the_wheel_is_compared_with_the_architectures_asked_for(build, project):
    hard_coded = "os.environ['TORCH_CUDA_ARCH_LIST'] = '8.0'"
    make_project(project, "toolkit = 'cu130'", before=hard_coded, files={"csrc/kernel.cu": KERNEL})
    errors = build("--gpu-arch", "8.0,9.0", status=1).stderr
    assert "nothing in it runs on H100 (sm_90): it has sm_80 [gpu-unsupported]" in errors
    result = build()
    assert cells_of(result)[0]["warnings"] == []
    assert re.search(r"note\[gpu-unsupported\]", Path(cells_of(result)[0]["log"]).read_text())


def test_the_test_command_sees_the_installed_wheel(build, project):
    config = "test-command = 'tiny-answer && python {project}/probe.py {wheel}'"
    probe = "import sys, tiny; assert 'site-packages' in tiny.__file__ and '+cpu' in sys.argv[1]"
    make_project(project, config.replace("probe", "tests/probe"), files={"tests/probe.py": probe})
    assert "it is 42" in Path(cells_of(build())[0]["log"]).read_text()


def test_the_backend_gets_its_settings_and_variables(build, project):
    check = """
        assert settings == {"a.b": "1", "many": ["x", "y"]}, settings
        assert os.environ["FLAGS"] == "-O1 -Wl,-rpath,$ORIGIN $5", os.environ["FLAGS"]
        assert os.environ["MAX_JOBS"] == "3"
        assert os.environ["CUDAARCHS"] == "80-real;90a-real;100"
        assert os.environ["TORCH_CUDA_ARCH_LIST"] == "8.0;9.0a;10.0+PTX"
        raise SystemExit("all as expected")
    """
    config = "config-settings = { a.b = 1 }\nenvironment.FLAGS = '${FLAGS} -Wl,-rpath,$ORIGIN $$5'"
    make_project(project, config, before=check)
    flags = ["--config-settings", "many=x", "--config-settings=many=y", "--jobs", "3"]
    flags += ["--cuda", "13.0", "--gpu-arch", "8.0 9.0a 10.0+PTX"]
    assert "all as expected" in build(*flags, env={"FLAGS": "-O1"}, status=1).stderr


def test_a_local_version_gets_one_plus_sign(build, project):
    make_project(project, before="version = '1.0+git1a2b'")
    assert "/tiny-1.0+git1a2b.cpu-cp312" in cells_of(build())[0]["wheel"]


def test_repair_and_the_label_can_be_turned_off(build, project):
    make_project(project)
    wheel = cells_of(build("--no-repair", "--label", ""))[0]["wheel"]
    assert wheel.endswith(f"/tiny-1.0-cp312-cp312-linux_{CPU}.whl")


def test_a_library_that_nobody_provides_is_bundled(build, project, tmp_path):
    vendor = write(tmp_path / "vendor", {"v.c": "int answer(void) { return 7; }"})
    subprocess.run(["cc", "-shared", "-fPIC", "v.c", "-o", "libv.so"], cwd=vendor, check=True)
    link = f"os.remove('csrc/answer.c'); libraries += ['-L{vendor}', '-lv', '-Wl,-rpath,{vendor}']"
    make_project(project, before=link)
    assert "libv.so" in str(cells_of(build("--no-repair"))[0]["warnings"])
    cell = cells_of(build())[0]
    (vendor / "libv.so").unlink()
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "zipfile", "-e", cell["wheel"], site], check=True)
    assert (
        subprocess.check_output(["python3.12", "-c", "import tiny; tiny.main()"], cwd=site)
        == b"it is 7\n"
    )
    dynamic = subprocess.check_output(["readelf", "-d", *site.glob("tiny/_C*")], text=True)
    assert re.findall(r"path: \[(.*)\]", dynamic) == ["$ORIGIN/../tiny.libs"]


def test_a_module_that_links_the_driver_is_not_failed_for_that(build, project, tmp_path):
    stub = write(tmp_path / "stub", {"s.c": "int cuInit(int flags) { return 0; }"})
    link = ["cc", "-shared", "-fPIC", "s.c", "-Wl,-soname,libcuda.so.1", "-o", "libcuda.so"]
    subprocess.run(link, cwd=stub, check=True)
    files = {"csrc/answer.c": "int cuInit(int); int answer(void) { return cuInit(0); }"}
    make_project(project, before=f"libraries += ['-L{stub}', '-lcuda']", files=files)
    cell = cells_of(build())[0]
    assert not [name for name in members_of(cell) if "libcuda" in name]
    has_driver = "libcuda.so.1 " in subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
    assert any("imports is unknown" in warning for warning in cell["warnings"]) != has_driver


def test_a_cell_that_compiles_nothing_gets_a_warning(build, project):
    by_full_path = """
        original = subprocess.run
        subprocess.run = lambda argv, check: original(["/usr/bin/gcc", *argv[1:]], check=check)
    """
    make_project(project, before=by_full_path)
    assert "warning: no compile was seen" in build().stderr


def test_each_folder_can_be_on_another_disk(build, project, tmp_path):
    make_project(project, before=f"assert os.environ['TMPDIR'].startswith('{tmp_path}/t/')")
    build(
        "--work-dir",
        "w",
        "--download-dir",
        "d",
        "--temp-dir",
        "t",
        "--out",
        "o",
        "--cache-dir",
        "c",
    )
    assert {path.name for path in tmp_path.iterdir()} == {"project", *"wdtoc"}
    assert list(tmp_path.glob("w/*/cp312-*/env/pyvenv.cfg"))
    assert not list((tmp_path / "t").iterdir())


def test_awkward_paths_work_or_name_the_tool(build, tmp_path):
    project = make_project(tmp_path / "my $project: naïve", CUDA, files={"csrc/kernel.cu": KERNEL})
    build("--out", "out: $é dir", "--cache-dir", "my caché", project=project)
    assert "PATH cannot hold" in build("--work-dir", "a:b", project=project, status=2).stderr
    assert (
        "cpp_extension"
        in build("--work-dir", "a b", "--torch", "2.11", project=project, status=2).stderr
    )
