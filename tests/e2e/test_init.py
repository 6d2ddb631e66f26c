"""`init` writes a config that works."""

import sys

import pytest
import tomllib
from tiny_project import make_project, snapshot, statuses, write

CIBUILDWHEEL = r"""
[project]
requires-python = ">=3.11"
optional-dependencies = { test = ["numpy>=2"] }

[tool.cibuildwheel]
build = "cp3{10,11,12,13}-*"
skip = ["cp313-*", "*-musllinux*"]
test-requires = "pytest"
test-extras = ["test"]
test-command = ["cd {package}", 'pytest -k "not slow\"']
config-settings = { "cmake.args" = ["-DA=1", "-DB=2"] }
before-all = "yum install -y numactl"
before-build = "pip install 'cython>=3'"
environment = { IGNORED = "1" }

[tool.cibuildwheel.linux]
archs = ["x86_64", "aarch64", "s390x"]
environment = 'CFLAGS="-O2 -g" PATH=$PATH:/opt/bin'
repair-wheel-command = "auditwheel repair --exclude liba.so --exclude=libb.so -w {dest_dir} {wheel}"

[tool.cibuildwheel.macos]
test-command = "false"
"""


@pytest.fixture
def init(kernelwheel, project):
    """The config that it writes for these files, which must give a plan."""

    def run(files):
        kernelwheel("init", write(project, files))
        kernelwheel("plan", project)
        return tomllib.loads((project / "kernelwheel.toml").read_text())

    return run


def test_the_config_builds(init, build, project):
    (make_project(project) / "kernelwheel.toml").unlink()
    python = "{}.{}".format(*sys.version_info)
    assert init({".venv/lib/other.cu": ""}) == {
        "python": [python],
        "toolkit": ["cpu"],
        "strip": True,
    }
    assert statuses(build()) == ["built"]


def test_an_sdist_must_be_unpacked(kernelwheel, project):
    write(project, {"a-1.tar.gz": ""})
    assert "must be unpacked" in kernelwheel("init", project / "a-1.tar.gz", status=2).stderr


def test_what_applies_of_cibuildwheel(init, project):
    assert init({"pyproject.toml": CIBUILDWHEEL}) == {
        "python": ["3.11", "3.12"],
        "toolkit": ["cpu"],
        "strip": True,
        "cpu-arch": ["x86_64", "aarch64"],
        "environment": {"CFLAGS": "-O2 -g"},
        "config-settings": {"cmake.args": ["-DA=1", "-DB=2"]},
        "build-requires": ["cython>=3"],
        "exclude-libraries": ["liba.so", "libb.so"],
        "test-requires": ["pytest", "numpy>=2"],
        "test-command": 'cd {project} && pytest -k "not slow\\"',
    }
    text = (project / "kernelwheel.toml").read_text()
    assert "not taken over from cibuildwheel: before-all\n" in text
    assert "variable PATH needs a shell" in text


@pytest.mark.parametrize(
    "files",
    [{"setup.py": "", "kernelwheel.toml": ""}, {"pyproject.toml": "[tool.kernelwheel]\n"}],
)
def test_nothing_is_overwritten(kernelwheel, project, files):
    before = snapshot(write(project, files))
    assert "has a config already" in kernelwheel("init", project, status=1).stderr
    assert snapshot(project) == before


def test_print_writes_nothing(kernelwheel, project):
    before = snapshot(write(project, {"setup.py": ""}))
    assert "python" in tomllib.loads(kernelwheel("init", project, "--print").stdout)
    assert snapshot(project) == before
