"""A build that nobody watches: it leaks no secret, ends in time, and says why it failed."""

import os
import re
import signal
import subprocess
import tarfile
import time
from pathlib import Path

import pytest
from backend_lab import own_project
from cc_lab import wait_until
from conftest import BINARY
from tiny_project import cells_of, make_project, write

SECRET = "s3cr3t-Va1ue"
OWN = 'toolkit = "cpu"\npython = "3.12"'
# Without its name, as a verbose backend prints a command.
TELL = """
import re
for value in [*os.environ.values(), str(settings)]:
    print(value, *re.findall("s3cr3t-Va1ue", value), flush=True)
"""


@pytest.mark.parametrize(
    ("flag", "variables"),
    [
        (f"--config-settings=cmake.define.API_TOKEN={SECRET}", {}),
        (f"--test-command=HF_TOKEN={SECRET} env", {}),
        (f"--test-command=echo --password {SECRET}; exit 1", {}),
        (f"--pip-index=https://me:{SECRET}@example.org/simple", {}),
        (f"--pip-index=https://example.org/simple?token={SECRET}", {}),
        (f"--cmake-args=-DMIRROR=https://me:{SECRET}@example.org", {}),
        (f"--environment=DEPLOY_KEY={SECRET}", {}),
        ("--force", {"GITHUB_TOKEN": SECRET}),
    ],
)
def test_no_secret_reaches_the_console_a_log_or_a_record(build, project, tmp_path, flag, variables):
    make_project(project, before=TELL)
    result = build(flag, env=variables, status=int("exit 1" in flag))
    [log] = tmp_path.glob("wheelhouse/*/build.log")
    assert "***" in log.read_text()
    texts = [path.read_text() for path in log.parent.iterdir() if path.suffix != ".whl"]
    assert SECRET not in "".join([result.stdout, result.stderr, *texts])


def is_running(pid_file):
    status = Path(f"/proc/{pid_file.read_text().strip()}/status")
    return status.exists() and "zombie" not in status.read_text()


@pytest.mark.parametrize("step", ["build", "test"])
def test_a_timeout_ends_the_step_and_all_that_it_started(build, project, tmp_path, step):
    hang = f"sleep 600 & echo $! > {tmp_path}/pid; echo last words; wait"
    make_project(project, before=f"run('sh', '-c', '{hang}')" if step == "build" else "")
    result = build(f"--{step}-timeout=15s", f"--test-command={hang}", status=1)
    assert f"stopped at its {step}-timeout of 15s" in result.stderr
    assert "last words" in result.stderr and not is_running(tmp_path / "pid")


def test_a_timeout_is_no_reason_to_build_again(build, project):
    make_project(project)
    build()
    assert cells_of(build("--build-timeout=1h"))[0]["status"] == "up-to-date"


def test_ctrl_z_stops_the_backend_and_fg_resumes_it(project, tmp_path):
    wait = f"echo $$ > {tmp_path}/pid; until [ -e {tmp_path}/go ]; do sleep 0.05; done"
    make_project(project, before=f"run('sh', '-c', '{wait}')")
    command = [BINARY, "build", project, "--cache-dir=cache"]
    process = subprocess.Popen(command, cwd=tmp_path, process_group=0)
    try:
        wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        status = Path(f"/proc/{(tmp_path / 'pid').read_text().strip()}/status")
        os.killpg(process.pid, signal.SIGTSTP)
        wait_until(lambda: "(stopped)" in status.read_text())
        (tmp_path / "go").touch()
        time.sleep(0.3)
        assert "(stopped)" in status.read_text()
        os.killpg(process.pid, signal.SIGCONT)
        assert process.wait(300) == 0
    finally:
        process.kill()


def test_an_error_is_found_at_the_start_of_a_long_log(build, project):
    noise = "sys.stdout.write('ptxas info    : Used 32 registers\\n' * 500_000)"
    make_project(project, before=f"print('k.cu(1): error: boom')\n{noise}\nsys.exit(1)")
    assert "k.cu(1): error: boom" in build(status=1).stderr


def test_a_failed_link_shows_its_cause_and_names_only_files_that_exist(build, project, tmp_path):
    own_project(project, tool=OWN)
    script = """\
        #!/bin/sh
        case "$*" in *-shared*) echo "final link failed: No space left on device"; exit 1;; esac
        exec /usr/bin/gcc "$@"
    """
    write(tmp_path, {"mycc": script})
    (tmp_path / "mycc").chmod(0o755)
    error = build(env={"CXX": tmp_path / "mycc"}, status=1).stderr.partition("error:")[2]
    assert "final link failed: No space left on device" in error
    paths = re.findall(rf"{tmp_path}[^\s;]*", error)
    assert paths and all(map(os.path.exists, paths))


def test_a_readme_that_is_not_utf_8_is_named(build, project):
    own_project(project, tool=OWN, metadata='readme = "README.md"')
    (project / "README.md").write_bytes("Café".encode("cp1252"))
    assert "README.md is not UTF-8" in build(status=1).stderr


def test_a_version_file_need_not_be_utf_8(build, project):
    own_project(project, tool=OWN + '\nversion-file = "about.py"', metadata='dynamic = ["version"]')
    (project / "about.py").write_bytes('# Café\n__version__ = "2.5"'.encode("cp1252"))
    assert "tiny-2.5" in cells_of(build())[0]["wheel"]


def test_a_gpu_cell_without_kernels_fails_unless_it_compiles_at_run_time(build, project):
    config = 'toolkit = "cuda-13.0"\ngpu-arch = "9.0"\n'
    make_project(project, config)
    assert "gpu-code-missing" in build(status=1).stderr
    make_project(project, config + "check.compiles-at-run-time = true")
    build()


def test_an_sdist_that_unpacks_to_too_much_is_refused(build, tmp_path):
    member = tarfile.TarInfo("tiny/huge")
    member.size = 50_000_000_000
    (tmp_path / "tiny.tar").write_bytes(member.tobuf() + bytes(10240))
    assert "the limit" in build(project=tmp_path / "tiny.tar", status=1).stderr
