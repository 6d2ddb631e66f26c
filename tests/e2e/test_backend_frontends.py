"""kernelwheel's own wheel, as the build requirement of pip, uv and build."""

import os
import subprocess
import sys
import tarfile

import pytest
from backend_lab import commit_all, own_project
from tiny_project import CPU, cells_of, snapshot, write

SCRIPT = 'scripts = { tiny-answer = "tiny:main" }'


@pytest.fixture
def run(own_wheel, tmp_path):
    links = os.path.dirname(own_wheel)
    variables = {"PIP_FIND_LINKS": links, "UV_FIND_LINKS": links}
    variables["KERNELWHEEL_CACHE_DIR"] = str(tmp_path / "cache")

    def call(*command):
        result = subprocess.run(
            command, env={**os.environ, **variables}, cwd=tmp_path, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return call


def test_pip_installs_and_leaves_the_source_alone(run, project, tmp_path):
    before = snapshot(own_project(project, metadata=SCRIPT))
    python = tmp_path / "env/bin/python"
    run("uv", "venv", "--seed", "--python", "3.12", "env")
    run(python, "-m", "pip", "install", project)
    assert run(python.with_name("tiny-answer")) == "it is 42\n"
    assert snapshot(project) == before


def test_an_editable_install_follows_edits(run, project, tmp_path):
    files = {
        "tiny/__init__.py": None,
        "src/tiny/__init__.py": "from .ops import answer\ndef main(): print('it is', answer())\n",
        "src/tiny/ops/__init__.py": "from ._C import answer\n",
    }
    config = own_project(project, metadata=SCRIPT, files=files) / "pyproject.toml"
    config.write_text(config.read_text().replace("tiny._C", "tiny.ops._C"))
    before = snapshot(project)
    python = tmp_path / "env/bin/python"
    run("uv", "venv", "--seed", "--python", "3.12", "env")
    run(python, "-m", "pip", "install", "-e", project)
    assert snapshot(project) == before
    assert run(python.with_name("tiny-answer")) == "it is 42\n"
    write(project, {"src/tiny/new.py": "from tiny.ops import answer\nprint(answer() + 1)\n"})
    assert run(python, "-m", "tiny.new") == "43\n"


@pytest.mark.parametrize("frontend", [["uv", "build"], [sys.executable, "-m", "build"]])
def test_the_sha_survives_in_an_sdist(frontend, run, build, project, tmp_path):
    long_name = "docs/" + "é" * 70 + ".md"
    own_project(project, tool="git-sha = true", files={long_name: "text"})
    version = f"1.0+git{commit_all(project)}"
    write(project, {"notes.txt": "not tracked"})
    # Each builds its wheel from the sdist, where there is no checkout.
    run(*frontend, project, "-o", "dist")
    (wheel,) = (tmp_path / "dist").glob(f"tiny-{version}-cp3*-linux_{CPU}.whl")
    sdist = tmp_path / "dist" / f"tiny-{version}.tar.gz"
    with tarfile.open(sdist) as archive:
        names = {name.split("/", 1)[1] for name in archive.getnames()}
    sources = {"csrc/answer.c", "csrc/module.c", "tiny/__init__.py"}
    assert names == {"PKG-INFO", "pyproject.toml", long_name, *sources}
    run("twine", "check", sdist, wheel)
    (cell,) = cells_of(build("--toolkit", "cpu", "--python", "3.12", project=sdist))
    assert f"/tiny-{version}.cpu-cp312-" in cell["wheel"]
