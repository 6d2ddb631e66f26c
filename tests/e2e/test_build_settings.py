"""Mirrors, CMake's arguments, the kept build folder, profiles, and the summary of settings."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from tiny_project import MODULE, cells_of, make_project, make_wheel, write
from toolchain_lab import log_of, outcomes, record_of

CMAKE_PROJECT = {
    "pyproject.toml": """
        [build-system]
        requires = ["scikit-build-core"]
        build-backend = "scikit_build_core.build"
        [project]
        name = "tiny"
        version = "1.0"
        [tool.kernelwheel]
        python = "3.12"
        toolkit = "cpu"
        cmake-args = ["-DFIRST='a b'", "-DSECOND=file -DHOST={github}"]
        test-command = "python -c 'import tiny; print(\\"it is\\", tiny.answer())'"
    """,
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.22)
        project(tiny C)
        set(MORE 0 CACHE STRING "")
        if(EXISTS ${CMAKE_BINARY_DIR}/download)
          message("the download is kept")
        endif()
        file(TOUCH ${CMAKE_BINARY_DIR}/download)
        message("given ${FIRST}/${SECOND}/${HOST}")
        find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
        python_add_library(_C MODULE WITH_SOABI module.c answer.c)
        target_compile_definitions(_C PRIVATE MORE=${MORE})
        install(TARGETS _C DESTINATION tiny)
    """,
    "module.c": MODULE,
    "answer.c": "int answer(void) { return 42 + MORE; }\n",
    "tiny/__init__.py": "from ._C import answer",
}


def test_the_kept_build_folder_is_never_stale(build, project):
    write(project, CMAKE_PROJECT)
    kept = ["--build-dir", project / "kept", "--python", "3.12,3.13"]
    cells = cells_of(build(*kept, env={"CMAKE_ARGS": "-DSECOND=variable"}))
    assert "given a b/variable/github.com" in log_of(cells[0])
    assert outcomes(cells, "answer.c") == ["compiled", "shared"]

    def log_with(*arguments):
        only = ["--only", "cp312-*", *arguments]
        return log_of(cells_of(build(*kept, *only, env={"CMAKE_ARGS": "-DSECOND=variable"}))[0])

    # A source that is older than its object, and an option with a new default.
    write(project, {"answer.c": CMAKE_PROJECT["answer.c"].replace("42", "50")})
    write(project, {"CMakeLists.txt": CMAKE_PROJECT["CMakeLists.txt"].replace("MORE 0", "MORE 1")})
    os.utime(project / "answer.c", (1e9, 1e9))
    log = log_with()
    assert "the download is kept" in log
    assert "it is 51" in log

    log = log_with("--profile", "--github-mirror", "https://mirror.invalid/hub/")
    assert "the download is kept" not in log
    assert "variable/mirror.invalid/hub" in log
    results = Path(cells[0]["log"]).parent
    assert "find_package" in (results / "cmake-trace.json").read_text()
    steps = json.loads((results / "ninja-trace.json").read_text())
    assert [step for step in steps if step["name"].endswith("answer.c.o") and step["dur"] > 0]


def test_mirrors_are_used(build, project, tmp_path):
    make_wheel(tmp_path / "simple/mirrored", "mirrored", "1.0")
    page = '<a href="mirrored-1.0-py3-none-any.whl">mirrored-1.0-py3-none-any.whl</a>'
    write(tmp_path, {"simple/mirrored/index.html": page})
    subprocess.run(["git", "init", "-q", tmp_path / "hub/owner/library"], check=True)
    before = """
        run("git", "clone", "https://github.com/owner/library")
        assert os.environ["NVCC_THREADS"] == "3"
    """
    make_project(project, "nvcc-threads = 3", before=before, requires=["mirrored"])
    mirrors = [f"--pip-index=file://{tmp_path}/simple", f"--github-mirror=file://{tmp_path}/hub"]
    # Were the mirror passed over, git would refuse before it reached the network.
    variables = {"UV_INDEX_URL": f"file://{tmp_path}/none", "GIT_ALLOW_PROTOCOL": "file"}
    record = record_of(cells_of(build(*mirrors, env=variables))[0])
    assert record["packages"] == {"mirrored": "1.0"}
    assert record["index_url"] == f"file://{tmp_path}/simple"


def test_the_settings_in_force_come_first_without_credentials(build, project, tmp_path):
    config = """
        python = "3.12 3.13"
        jobs = 7
        yum-mirror = "https://me:hush@yum.invalid/el8"
        cmake-args = ["-DA=1", "-DAPI_TOKEN='hush hush'", "-DB=2"]
        environment = { SWITCH = "on", MY_PASSWORD = "hush", URL = "https://a.invalid/?token=hush" }
        config-settings = { "cmake.define.KEY" = "hush" }
        [[overrides]]
        select = "cp313-*"
        label = "late"
    """
    make_project(project, config)
    result = build("--jobs", "1", env={"CMAKE_ARGS": "-DSECRET=hush -DGH_PAT=hush"})
    assert result.stderr.startswith("settings:\n")
    assert "hush" not in result.stderr + json.dumps(record_of(cells_of(result)[0]))
    rows = re.sub(" +", " ", result.stderr)
    for row in [
        " jobs 1 (--jobs)",
        " yum-mirror https://***@yum.invalid/el8 (kernelwheel.toml:5)",
        " cmake-args -DA=1 -DAPI_TOKEN='***'",
        " -DB=2 (",
        " environment.SWITCH on (",
        " label late (kernelwheel.toml:11, 1 of 2 cells)",
        f" work-dir {tmp_path}/cache/work (default)",
        " CMAKE_ARGS -DSECRET=*** -DGH_PAT=*** (variable)",
    ]:
        assert row in rows
    assert " jobs 7" not in rows


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--conda-channel=conda-forge", "is not a URL"),
        ("--pip-index=me:hush@example.invalid", "is not a URL"),
        ("--provide=sometimes", "use auto, never or always"),
        ("--gcc=newest", "is not a GCC version"),
        ("--toolkit-packages=other::nccl", "is not a package of conda-forge"),
        ("--nvcc-threads=-1", "is not a number of threads"),
    ],
)
def test_a_wrong_value_is_refused(build, project, flag, message):
    make_project(project)
    errors = build(flag, status=2).stderr
    assert message in errors
    assert "hush" not in errors
