"""What every end-to-end test uses: the binary, with a cache of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = ROOT / "build" / "release" / "kernelwheel"
DEV_CACHE = Path(os.environ["KERNELWHEEL_DEV_CACHE"])

pytest.register_assert_rewrite("wheel_lab")


@pytest.fixture
def kernelwheel(tmp_path):
    """Runs the binary in tmp_path and checks its exit code, unless `status` is None."""

    def run(*arguments, status=0, env=None, cwd=tmp_path, program=BINARY):
        variables = {**os.environ, "KERNELWHEEL_CACHE_DIR": tmp_path / "cache", **(env or {})}
        result = subprocess.run(
            [program, *map(str, arguments)],
            env={name: str(value) for name, value in variables.items() if value is not None},
            cwd=cwd,
            capture_output=True,
            text=True,
            errors="replace",
        )
        assert "a fault of its own" not in result.stderr
        assert status is None or result.returncode == status, result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def build(kernelwheel, tmp_path):
    """Runs `kernelwheel build --json` on tmp_path/project, into tmp_path/wheelhouse."""

    def run(*arguments, project=tmp_path / "project", **options):
        return kernelwheel("build", project, "--json", *arguments, **options)

    return run


@pytest.fixture
def project(tmp_path):
    return tmp_path / "project"


@pytest.fixture(scope="session")
def own_wheel(tmp_path_factory):
    command = [sys.executable, ROOT / "tools/make_wheel.py", tmp_path_factory.mktemp("wheel")]
    return subprocess.check_output(command, text=True).strip()
