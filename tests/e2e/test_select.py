"""`select` on real device code. Stand-ins: torch is its metadata alone, and nvidia-smi a script."""

import json
import os
import shutil

import pytest
from release_lab import (  # noqa: F401
    PLATFORM,
    evaluate,
    kernels_fixture,
    matrix,
    run_installer,
    serve,
    wheel,
)
from tiny_project import make_venv, make_wheel, write


@pytest.fixture
def env(tmp_path):
    return make_venv(tmp_path / "my env")


@pytest.fixture
def select(kernelwheel, tmp_path, env):
    """Releases tmp_path/dist, then selects on a machine with these lines from nvidia-smi."""

    def run(*flags, gpus="NVIDIA H100, 9.0, 580.65.06", torch=None, cuda=None, status=0):
        if (tmp_path / "dist").exists():
            kernelwheel("release", "dist", "--index", "site")
            shutil.rmtree(tmp_path / "dist")
        (packages,) = env.parents[1].glob("lib/*/site-packages")
        shutil.rmtree(packages)
        packages.mkdir()
        if torch:
            files = {f"torch-{torch}.dist-info/METADATA": f"Name: torch\nVersion: {torch}\n"}
            write(packages, {**files, "torch/version.py": f"cuda = {cuda!r}\n"})
        write(tmp_path, {"bin/nvidia-smi": f"#!/bin/sh\necho '{gpus}'\n"})
        (tmp_path / "bin/nvidia-smi").chmod(0o755)
        path = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
        return kernelwheel("select", "site", "--env", env, *flags, env=path, status=status)

    return run


def chosen(result):
    return json.loads(result.stdout)["wheel"]["version"]


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("label", ["+cu130", ""])
def test_the_command_installs_this_wheel_and_not_pypis(
    kernelwheel, select, env, tmp_path, installer, label
):
    for python in ["311", "312"]:
        wheel(tmp_path / "dist", f"1.0{label}", python)
    for version in ["1.0", "1.1"]:
        wheel(tmp_path / version, version, files={"demo/__init__.py": b"WHO = 'PyPI'"})
        kernelwheel("release", version, "--index", "pypi")
    with serve(tmp_path) as (url, _):
        for flags in [[], ["--url", f"{url}/site/"]]:
            command = select("--installer", installer, *flags).stdout
            assert ("file://" in command) == (not flags)
            run_installer(command, f"{url}/pypi/default/")
            assert evaluate(env, "demo", "demo.WHO").startswith(f"1.0{label} cp312")


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_command_works_on_a_host_that_answers_403(select, env, tmp_path, installer):
    wheel(tmp_path / "dist", "1.0+cu130", fields="Requires-Dist: needed\n")
    make_wheel(tmp_path / "pypi/needed", "needed", "1", {"needed.py": "X = 7"})
    with serve(tmp_path / "pypi") as (pypi, _), serve(tmp_path, missing=403) as (url, asked):
        run_installer(select("--installer", installer, "--url", f"{url}/site/").stdout, pypi)
    assert "/site/cu130/needed/" in asked
    assert evaluate(env, "needed", "needed.X") == "7"


def test_without_torch_the_driver_chooses_and_torch_comes_first(select, tmp_path):
    matrix(tmp_path / "dist", labels=["cu129torch2.11", "cu130torch2.11"])
    torch, demo = select().stdout.splitlines()
    assert torch.endswith(" torch==2.11.0")
    assert "demo==1.0+cu130torch2.11" in demo
    torch, demo = select(gpus="NVIDIA H100, 9.0, 570.1").stdout.splitlines()
    assert torch.endswith(" torch==2.11.0 --index-url https://download.pytorch.org/whl/cu129")
    assert "demo==1.0+cu129torch2.11" in demo
    assert "needs driver 525 or later, not 470" in select("--driver", "470", status=1).stderr


def test_the_gpus_must_all_be_served(select, kernels, tmp_path):
    wheel(tmp_path / "dist", "1.0+cu130", files=kernels("sm_80", "sm_90", "compute_90"))
    assert "warning" not in select().stderr
    assert "first start is slow" in select("--gpu-arch", "B200").stderr
    assert "unknown whether it runs on Jetson Thor" in select("--gpu-arch", "11.0").stderr
    assert "no GPU was found" in select(gpus="").stderr
    both = "NVIDIA H100, 9.0, 580.1\nTesla T4, 7.5, 580.1"
    result = select(gpus=both, status=1)
    assert "no code for T4 (sm_75), only sm_80, sm_90, compute_90" in result.stderr
    assert "no code for Jetson Xavier (sm_72)" in select("--gpu-arch", "7.2", status=1).stderr
    assert "MI300X (gfx942) cannot run" in select("--gpu-arch", "MI300X", status=1).stderr

    wheel(tmp_path / "dist", "1.1+cu130", files=kernels("sm_80"))
    wheel(tmp_path / "dist", "1.1+cpu")
    assert "1.1+cu130 is newer, but does not fit" in select().stderr
    assert chosen(select("--json")) == "1.0+cu130"
    assert chosen(select("--json", "--gpu-arch", "A100")) == "1.1+cu130"
    assert chosen(select("--json", "--gpu-arch", "A100", "--package", "Demo==1.0")) == "1.0+cu130"
    assert chosen(select("--json", gpus="")) == "1.1+cpu"
    assert "this wheel is for the CPU" in select("--gpu-arch", "T4").stderr


def test_the_wheel_judged_is_the_one_that_pip_takes(select, kernels, env, tmp_path):
    wheel(tmp_path / "dist", "1.0+cu130", tag=f"cp310-abi3-{PLATFORM}", files=kernels("sm_90"))
    wheel(tmp_path / "dist", "1.0+cu130", files=kernels("sm_80"))
    assert "no code for H100" in select(status=1).stderr
    command = select("--gpu-arch", "A100", "--installer", "pip").stdout
    run_installer(command, (tmp_path / "bin").as_uri())
    assert "cp312-cp312" in evaluate(env, "demo", "demo.WHO")


def test_why_no_wheel_fits(select, tmp_path):
    wheel(tmp_path / "dist", "1.0+cu130", fields="Requires-Dist: torch>=2.12\n")
    result = json.loads(select("--json", torch="2.11.0", cuda="13.0", status=1).stdout)
    assert (result["ok"], result["wheel"], result["commands"]) == (False, None, [])
    assert "it requires torch>=2.12" in result["passed_over"][0]["reason"]


def test_the_index_remembers_its_url_and_prereleases_come_last(kernelwheel, select, tmp_path):
    assert "site is not an index" in select(status=1).stderr
    wheel(tmp_path / "first", "1.0+cu130")
    kernelwheel("release", "first", "--index", "site", "--url", "https://example.org/whl/")
    wheel(tmp_path / "dist", "2.0rc1+cu130")
    assert select().stdout.endswith(
        " demo==1.0+cu130 --index-strategy=unsafe-first-match --index https://example.org/whl/cu130/\n"
    )
    assert "it has demo" in select("--package", "other", status=1).stderr
