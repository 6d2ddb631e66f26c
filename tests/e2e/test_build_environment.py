"""Pythons, toolkits, indexes and torch. The torch here is a few lines on a local index."""

import functools
import http.server
import json
import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from tiny_project import cells_of, make_project, make_venv, make_wheel, snapshot, statuses, write

TORCH = "torch = '2.11.0'\ntoolkit = 'cpu'\n"
PINS = [
    "cuda-toolkit[cudart]==13.0.2",
    "nvidia-cusparselt-cu13==0.8.0",
    "nvidia-x; os_name == 'nt'",
]


def torch_wheel(folder, version, cuda=None, requires=()):
    files = {
        "torch/__init__.py": "class cuda:\n    is_available = staticmethod(bool)\n",
        "torch/version.py": f"__version__ = '{version}'\ncuda: 'str | None' = {cuda!r}\n",
    }
    return make_wheel(folder, "torch", version, files, requires)


@pytest.fixture
def index(tmp_path):
    """Serves tmp_path/index on loopback. Its folder listings are a simple index."""
    (tmp_path / "index").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "index")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def local(index, tmp_path):
    """Variables that make the local index the only one."""
    unset = dict.fromkeys(["UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "PIP_FIND_LINKS"])
    return {**unset, "PIP_INDEX_URL": f"{index}/main", "UV_CACHE_DIR": tmp_path / "uv"}


def record_of(cell):
    return json.loads((Path(cell["wheel"]).parent / "build-record.json").read_text())


def script(path, text):
    write(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)
    return path


def test_torch_comes_from_its_index_and_the_rest_from_the_default(
    build, project, tmp_path, index, local
):
    served = tmp_path / "index"
    torch_wheel(served / "cpu/torch", "2.11.0+cpu")
    torch_wheel(served / "main/torch", "2.11.0", "13.0")
    torch_wheel(served / "main/torch", "2.12.0", "13.0")
    make_wheel(served / "cpu/ninja", "ninja", "1.0")
    make_wheel(served / "main/ninja", "ninja", "2.0")
    make_wheel(served / "main/helper", "helper", "1.0", requires=["torch"])
    make_wheel(served / "main/strict", "strict", "1.0", requires=["torch>=2.12"])
    secret_index = index.replace("//", "//me:hush@")
    make_project(
        project, f"{TORCH}torch-index = '{secret_index}/{{toolkit}}'", requires=["helper", "torch"]
    )

    result = build(env=local)
    cell = cells_of(result)[0]
    assert record_of(cell)["packages"] == {"torch": "2.11.0+cpu", "ninja": "2.0", "helper": "1.0"}
    assert record_of(cell)["index_url"] == index.replace("//", "//***@") + "/cpu"
    assert "+cputorch2.11-" in cell["wheel"]
    assert not [file for file in Path(cell["log"]).parent.iterdir() if b"hush" in file.read_bytes()]

    conflict = build("--build-requires", "strict", env=local, status=1).stderr
    assert "beside torch==2.11.0+cpu" in conflict
    assert "torch>=2.12" in conflict
    # The default index has this version, but is not asked.
    assert (
        "torch==2.12.0 cannot be installed"
        in build("--torch", "2.12.0", env=local, status=1).stderr
    )


def test_a_torch_of_another_cuda_major_is_refused_before_compiling(
    build, project, tmp_path, index, local
):
    torch_wheel(tmp_path / "index/own/torch", "2.11.0+cu128", "12.8")
    make_wheel(tmp_path / "index/main/ninja", "ninja", "2.0")
    make_project(project, f"torch = '2.11.0'\ntoolkit = 'cu130'\ntorch-index = '{index}/own'")
    errors = build(env=local, status=1).stderr
    assert "the toolkit is CUDA 13.0, but torch 2.11.0+cu128 is built for CUDA 12.8" in errors
    assert ": compile" not in errors


def test_the_environment_is_reused_only_while_its_inputs_hold(
    build, project, tmp_path, index, local
):
    for name in ("asked", "runtime", "tester", "extra"):
        make_wheel(tmp_path / "index/main" / name, name, "1.0", {f"{name}.py": ""})
    before = """
        import asked, importlib.util
        assert not any(map(importlib.util.find_spec, ["runtime", "tester", "stray"]))
        requires.append("runtime")
    """
    make_project(
        project,
        "test-requires = 'tester'\ntest-command = 'python -c \"import runtime, tester\"'",
        before=before,
    )
    with (project / "backend.py").open("a") as backend:
        backend.write("def get_requires_for_build_wheel(settings): return ['asked']\n")
    # pip's config file counts too, and the user's own packages do not.
    write(tmp_path, {"pip.conf": f"[global]\nindex-url =\n    {index}/main\n", "own/stray.py": ""})
    env = {
        **local,
        "PIP_INDEX_URL": None,
        "PIP_CONFIG_FILE": tmp_path / "pip.conf",
        "PYTHONPATH": tmp_path / "own",
    }

    def is_reused(*arguments):
        return (
            "is reused"
            in Path(cells_of(build("--force", *arguments, env=env))[0]["log"]).read_text()
        )

    assert not is_reused()
    assert is_reused()
    shutil.rmtree(next(tmp_path.glob("cache/work/*/*/env/lib/*/site-packages/asked-*")))
    assert not is_reused()
    assert not is_reused("--build-requires", "extra")


@pytest.fixture
def torch_env(tmp_path):
    """An existing environment with a sound CUDA 13 torch, and a way to add packages to it."""
    python = make_venv(tmp_path / "venv")

    def install(*wheels):
        subprocess.run(
            ["uv", "pip", "install", "-qn", "--no-deps", "-p", python, *wheels], check=True
        )

    wheels = tmp_path / "wheels"
    install(
        torch_wheel(wheels, "2.11.0", "13.0", PINS),
        make_wheel(
            wheels,
            "cuda-toolkit",
            "13.0.2",
            requires=[
                "nvidia-cuda-runtime==13.0.96.*; extra == 'cudart'",
                "nvidia-npp; extra == 'npp'",
            ],
        ),
        make_wheel(wheels, "nvidia-cuda-runtime", "13.0.96", {"nvidia/cu13/include/a.h": ""}),
        make_wheel(
            wheels,
            "nvidia-cusparselt-cu13",
            "0.8.0",
            {"nvidia/cusparselt/lib/libcusparseLt.so.0": ""},
        ),
    )
    return python, lambda *arguments: install(make_wheel(wheels, *arguments))


def test_an_existing_environment_is_used_as_it_is_with_no_uv_and_no_network(
    build, project, tmp_path, torch_env
):
    python, install = torch_env
    make_project(project, "test-command = 'tiny-answer'", requires=["torch"])
    path = os.pathsep.join(
        folder for folder in os.get_exec_path() if not Path(folder, "uv").exists()
    )
    assert "uv is not installed" in build(env={"PATH": path}, status=1).stderr

    before = snapshot(tmp_path / "venv")
    cell = cells_of(build("--env", python, env={"PATH": path}))[0]
    assert cell["name"].startswith("cp312-torch2.11.0-cpu-")
    assert "it is 42" in Path(cell["log"]).read_text()
    assert "torch_cuda=13.0\n" in (Path(cell["log"]).parent / "build-info.txt").read_text()
    assert snapshot(tmp_path / "venv") == before
    assert statuses(build("--env", tmp_path / "venv", env={"PATH": path})) == ["up-to-date"]
    # The older layout of cuSPARSELt is as good.
    install("nvidia-cusparselt-cu13", "0.8.0+old", {"cusparselt/lib/libcusparseLt.so.0": ""})
    # As nvidia-cutlass-dsl brings it. It overwrites nothing.
    install("nvidia-cutlass-dsl-libs-cu12", "4.5", {"nvidia_cutlass_dsl/cu12/lib.so": ""})
    assert "its packages changed" in build("--env", python, env={"PATH": path}).stderr


@pytest.mark.parametrize(
    ("package", "message"),
    [
        (
            ("nvidia-cuda-runtime", "13.1.0"),
            "needs nvidia-cuda-runtime==13.0.96.*: 13.1.0 is installed",
        ),
        (("nvidia-cusparselt-cu13", "0.8.0+bare"), "libcusparseLt.so.0 is missing"),
        (
            ("nvidia-cusparselt-cu12", "0.7.1", {"nvidia/cusparselt/lib/libcusparseLt.so.0": ""}),
            "it and nvidia-cusparselt-cu13 both install nvidia/cusparselt/lib/libcusparseLt.so.0",
        ),
    ],
)
def test_a_broken_torch_stack_is_refused_before_compiling(
    build, project, torch_env, package, message
):
    python, install = torch_env
    install(*package)
    make_project(project, TORCH)
    errors = build("--env", python, status=1).stderr
    assert message in errors
    assert ": compile" not in errors


def test_a_missing_python_fails_the_run_unless_it_is_to_be_skipped(build, project, tmp_path):
    make_project(project, "python = '3.12 3.49'")
    shim = script(
        tmp_path / "shims/python3.49", "echo 'pyenv: python3.49: command not found' >&2; exit 127"
    )
    shutil.copy(shim, shim.with_name("python3.12"))
    env = {"PATH": f"{shim.parent}:{os.environ['PATH']}"}
    assert "Python 3.49 is not installed" in build("--provide=never", env=env, status=1).stderr
    assert not (tmp_path / "wheelhouse").exists()
    assert statuses(build("--skip-missing-python", env=env)) == ["built", "skipped"]


def test_a_host_compiler_that_is_too_new_is_refused_naming_both(build, project, tmp_path):
    make_project(project, "toolkit = 'cu130'")
    gcc = script(tmp_path / "gcc-99", 'exec gcc -U__GNUC__ -D__GNUC__=99 "$@"')
    errors = build(env={"CC": gcc}, status=1).stderr
    assert "gcc 99." in errors
    assert "too new for CUDA 13.0" in errors


def test_a_toolkit_that_is_not_there(build, project, tmp_path):
    make_project(project)
    errors = build("--cuda", "12.0", "--provide", "never", status=1).stderr
    assert "CUDA 12.0 is not installed (found: CUDA 13.0" in errors
    assert (
        "not a CUDA toolkit"
        in build("--cuda", "13.0", env={"CUDA_HOME": tmp_path}, status=2).stderr
    )
