"""When a cell is skipped, and what an interrupted or doubled run leaves."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import BINARY
from tiny_project import cells_of, make_project, members_of, statuses, write


def start(project, tmp_path, **variables):
    command = [BINARY, "build", project, "--json", "--cache-dir", "cache"]
    env = {**os.environ, **variables}
    return subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def test_an_unchanged_cell_is_skipped_unless_forced(build, project):
    make_project(project)
    assert statuses(build(cwd=project)) == ["built"]
    os.utime(project / "csrc/answer.c")
    assert statuses(build(cwd=project, env={"SSH_TTY": "/dev/pts/9", "MAX_JOBS": "7"})) == [
        "up-to-date"
    ]
    forced = cells_of(build("--force", cwd=project))[0]
    assert (forced["status"], forced["compiles"]["shared"]) == ("built", 2)
    assert "the environment is reused" in Path(forced["log"]).read_text()
    assert cells_of(build("--force", "--no-cache", cwd=project))[0]["compiles"]["shared"] == 0


def test_every_kind_of_input_rebuilds(build, project):
    make_project(project)
    cell = cells_of(build())[0]

    source = project / "csrc/answer.c"
    times = (source.stat().st_atime_ns, source.stat().st_mtime_ns)
    source.write_text(source.read_text().replace("42", "43"))
    os.utime(source, ns=times)
    assert "its source changed" in build().stderr

    Path(cell["wheel"]).write_bytes(b"damaged")
    assert "its wheel is missing or altered" in build().stderr
    (Path(cell["wheel"]).parent / "build-record.json").write_text("{")
    assert statuses(build()) == ["built"]
    assert "its variables (ANY_SWITCH) changed" in build(env={"ANY_SWITCH": "1"}).stderr
    assert "compilers" in build(env={"CC": "clang-19"}).stderr

    assert "settings" in build("--label", "other").stderr
    assert [wheel.name.split("-")[1] for wheel in Path(cell["wheel"]).parent.glob("*.whl")] == [
        "1.0+other"
    ]


def test_editing_a_python_file_compiles_nothing(build, project):
    make_project(project)
    build()
    write(project, {"tiny/more.py": "VALUE = 1"})
    cell = cells_of(build())[0]
    assert cell["compiles"] == {"compiled": 0, "shared": 2, "uncached": 0}
    assert members_of(cell)["tiny/more.py"] == b"VALUE = 1"


def test_other_cells_and_other_projects_wheels_are_kept(build, project, tmp_path):
    make_project(project, "python = '3.12 3.13'")
    first, second = (Path(cell["wheel"]) for cell in cells_of(build()))
    assert len(cells_of(build("--force", "--only", "cp313-*"))) == 1
    assert first.exists()
    foreign = second.rename(second.with_name(second.name.replace("tiny", "other")))
    assert "another project's wheel" in build(status=1).stderr
    assert foreign.exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing_running_and_a_rerun_finishes(
    build, project, tmp_path, how
):
    # As ninja does, it gives its child a process group of its own.
    hang = f"""
        if not os.path.exists("{tmp_path}/pids"):
            child = subprocess.Popen(["sleep", "600"], process_group=0)
            pathlib.Path("{tmp_path}/pids").write_text(f"{{os.getpid()}} {{child.pid}}\\n")
            child.wait()
    """
    make_project(project, before=hang)
    pids = tmp_path / "pids"
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # In case it is ignored.
    process = start(project, tmp_path)
    signal.signal(signal.SIGINT, previous)
    wait_until(lambda: pids.exists() and pids.read_text().endswith("\n"))
    process.send_signal(how)
    process.communicate()
    wait_until(lambda: not any(map(is_running, pids.read_text().split())))
    assert [path.name for path in tmp_path.glob("wheelhouse/*/*")] == ["build.log"]
    assert statuses(build()) == ["built"]


def test_two_runs_at_once_build_once(project, tmp_path):
    make_project(project)
    runs = [start(project, tmp_path) for _ in range(2)]
    results = [json.loads(run.communicate()[0])["cells"][0]["status"] for run in runs]
    assert sorted(results) == ["built", "up-to-date"]
