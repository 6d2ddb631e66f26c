"""kernelwheel installs outside its checkout, in each way, and then builds a wheel."""

import json
import os
import shutil
import subprocess
import zipfile

import pytest
from backend_lab import commit_all
from conftest import BINARY, DEV_CACHE, ROOT
from tiny_project import make_project


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def copy_of_checkout(folder):
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


@pytest.fixture(params=["wheel", "sdist", "git"])
def source(request, own_wheel, tmp_path):
    if request.param == "wheel":
        return own_wheel
    checkout = copy_of_checkout(tmp_path / "checkout")
    if request.param == "git":
        commit_all(checkout)
        return f"git+file://{checkout}"
    run("uv", "build", "--sdist", checkout, "-o", tmp_path)
    return next(tmp_path.glob("kernelwheel-*.tar.gz"))


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_it_installs_and_builds(installer, source, project, tmp_path):
    # Laid out as ./dev builds, so that ccache has every object.
    variables = {
        **os.environ,
        "SKBUILD_BUILD_DIR": "build/release",
        "CXX": "c++",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CCACHE_DIR": str(DEV_CACHE / "ccache"),
        "CCACHE_BASEDIR": str(tmp_path),
        "TMPDIR": str(tmp_path),
        "UV_CACHE_DIR": str(tmp_path / "uv"),
        "UV_TOOL_DIR": str(tmp_path / "tools"),
        "UV_TOOL_BIN_DIR": str(tmp_path / "bin"),
    }
    if installer == "pip":
        environment = tmp_path / "env"
        run("uv", "venv", "--seed", "--python", "3.12", environment)
        run(environment / "bin/pip", "install", source, env=variables, cwd=tmp_path)
        program = environment / "bin/kernelwheel"
    else:
        run("uv", "tool", "install", "--python", "3.12", source, env=variables, cwd=tmp_path)
        environment, program = tmp_path / "tools/kernelwheel", tmp_path / "bin/kernelwheel"

    assert {"ninja", "uv"} <= set(os.listdir(environment / "bin"))
    version = run(environment / "bin/python", "-m", "kernelwheel", "--version")
    assert version == run(BINARY, "--version")
    (linked,) = environment.glob("lib/*/site-packages/kernelwheel-*/licenses/linked")
    assert "OpenSSL" in (linked / "libssl-dev.txt").read_text()
    assert "Apache License" in (linked / "texts/Apache-2.0").read_text()

    # With no uv on PATH but the one that it brought.
    variables["PATH"] = f"{DEV_CACHE}/pythons:/usr/bin:/bin"
    make_project(project)
    built = run(program, "build", "--json", "--cache-dir", "../cache", env=variables, cwd=project)
    assert json.loads(built)["cells"][0]["status"] == "built"


def test_the_wheel_is_fit_for_pypi(own_wheel, kernelwheel):
    assert "kernelwheel/py.typed" in zipfile.ZipFile(own_wheel).namelist()
    run("twine", "check", "--strict", own_wheel)
    kernelwheel("check", "--strict", "--pypi", own_wheel)


def test_a_machine_without_the_libraries_is_told_what_to_install(tmp_path):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("LIBRARY", "INCLUDE")]
    command = ["cmake", "-S", ROOT, "-B", tmp_path, f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", *nowhere]
    words = subprocess.run(command, capture_output=True, text=True).stderr.split()
    assert {"libzstd.a,", "CLI/CLI.hpp,", "libzstd-dev"} <= set(words)
