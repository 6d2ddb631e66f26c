"""The backend's bindings, and the cells that one wheel serves."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from backend_lab import (
    NO_TOOLKIT,
    copy_example,
    own_project,
    run_hook,
    stand_in_musa,
    stand_in_torch,
    uv_install,
)
from tiny_project import CPU, cells_of, make_venv, members_of, snapshot, statuses

STABLE_OPERATOR = """
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/tensor.h>
int64_t count(torch::stable::Tensor tensor) { return tensor.numel(); }
STABLE_TORCH_LIBRARY(tiny, m) { m.def("count(Tensor tensor) -> int"); }
STABLE_TORCH_LIBRARY_IMPL(tiny, CPU, m) { m.impl("count", TORCH_BOX(&count)); }
"""


def torch_environment(folder, version, **toolkit):
    python = make_venv(folder)
    return python, stand_in_torch(folder / "lib/python3.12/site-packages", version, **toolkit)


def test_one_tvm_ffi_wheel_loads_in_three_pythons(build, project):
    copy_example("spmv", project)
    (cell,) = cells_of(build("--cuda", "13.0"))
    assert "/spmv-1.0.0+cu130-py3-none-manylinux" in cell["wheel"]
    assert cell["warnings"] == []
    loaded = re.findall(
        r"^spmv for CUDA is loaded in Python (.*)", Path(cell["log"]).read_text(), re.M
    )
    assert loaded == ["3.11", "3.12", "3.13"]
    assert (
        b"Requires-Dist: apache-tvm-ffi>="
        in members_of(cell)["spmv-1.0.0+cu130.dist-info/METADATA"]
    )


def test_the_tvm_ffi_example_with_a_stand_in_mcc(build, kernelwheel, project, tmp_path):
    copy_example("spmv", project)
    env = {**NO_TOOLKIT, "MUSA_HOME": stand_in_musa(tmp_path / "musa"), "MUSA_ARCH": "31"}
    python = make_venv(tmp_path / "env")
    assert (
        "not installed" in run_hook(kernelwheel, project, python=python, env=env, status=1).stderr
    )
    uv_install(python, "apache-tvm-ffi")
    dynamic = run_hook(kernelwheel, project, python=python, env=env).dynamic_section()
    assert re.search(r"path: \[(.*)\]", dynamic)[1] == "$ORIGIN/../../tvm_ffi/lib"
    assert {"libtvm_ffi.so", "libmusart.so"} <= set(re.findall(r"NEEDED.*\[(.*)\]", dynamic))

    (cell,) = cells_of(build("--env", python, env=env))
    assert "/spmv-1.0.0+musa4.3-py3-none-manylinux" in cell["wheel"]
    assert [name for name in members_of(cell) if ".so" in name] == ["spmv/native/libspmv.so"]
    assert "spmv for MUSA is loaded" in Path(cell["log"]).read_text()


def test_a_wheel_must_pass_in_each_cell_that_it_serves(build, project, tmp_path):
    files = {"tiny/__init__.py": "import tomllib, distutils\n"}
    own_project(project, tool='toolkit = "cpu"', binding="none", files=files)
    # No index is asked for kernelwheel.
    env = {"UV_OFFLINE": "1", "UV_CACHE_DIR": tmp_path / "empty"}
    assert statuses(build("--python", "3.11", env=env)) == ["built"]
    (cell,) = cells_of(build("--python", "3.11,3.12", env=env, status=1))
    assert f"cp312-cpu-{CPU}" in cell["error"]["cause"]
    assert "distutils" in cell["error"]["cause"]


def test_another_kernelwheel_than_the_required_one_is_refused(kernelwheel, project):
    config = own_project(project) / "pyproject.toml"
    config.write_text(config.read_text().replace('["kernelwheel"]', '["kernelwheel>=99"]'))
    assert "requires kernelwheel>=99" in kernelwheel("plan", project, status=2).stderr


@pytest.mark.parametrize(
    ("binding", "extension", "variants"),
    [
        ("python", "", ["cu130"] * 3),
        ("python", 'limited-api = "3.12"', ["cu130"] * 3),
        ("python", "limited-api = true", ["cu130"] * 2),
        ("none", "", ["cu130"]),
        ("torch-stable", "", ["cu130"] * 2),
        ("torch", "limited-api = true", ["cu130torch2.10"] * 2 + ["cu130torch2.11"] * 2),
        ("none", 'libraries = "c10"', ["cu130torch2.10", "cu130torch2.11"]),
        (
            "torch-stable",
            'when = { torch = ">=2.11", defines = "NEW" }',
            ["cu130torch2.10"] * 2 + ["cu130torch2.11"] * 2,
        ),
    ],
)
def test_plan_collapses_cells(kernelwheel, project, binding, extension, variants):
    own_project(project, extension, binding=binding)
    axes = ["--python", "3.12,3.11,3.13t", "--torch", "2.11.0,2.10.0", "--cuda", "13.0"]
    cells = cells_of(kernelwheel("plan", project, *axes, "--json"))
    assert sorted(cell["variant"] for cell in cells) == variants
    assert sorted(cell["label"] for cell in cells) == variants
    if binding == "none" and not extension:
        only = kernelwheel("plan", project, *axes, "--json", "--only", "cp312-torch2.11*").stdout
        assert json.loads(only)["cells"][0]["name"] == f"cp311-torch2.10.0-cu130-{CPU}"


@pytest.mark.parametrize(
    ("version", "tag", "flags"),
    [
        (
            "2.4.1+das.opt1.dtk2504",
            "cp312-cp312",
            '-DOLD -D_GLIBCXX_USE_CXX11_ABI=0 -DPYBIND11_COMPILER_TYPE="_gcc" '
            '-DPYBIND11_STDLIB="_libstdcpp" -std=c++17',
        ),
        ("2.9.0a0+git1234567", "cp310-abi3", "-DPy_LIMITED_API=0x030A0000 -std=c++17"),
        ("2.12.0", "cp310-abi3", "-DPy_LIMITED_API=0x030A0000 -std=c++20"),
    ],
)
def test_each_torch_gets_its_defines_and_standard(
    kernelwheel, project, tmp_path, version, tag, flags
):
    python, _ = torch_environment(tmp_path / "env", version)
    extension = 'limited-api = true\nwhen = [{ torch = "<2.9", defines = "OLD" }]'
    metadata = 'dynamic = ["dependencies"]'
    own_project(project, extension, metadata=metadata, binding="torch", files={"csrc/a.cpp": ""})
    built = run_hook(kernelwheel, project, python=python)
    always = {"-DTORCH_EXTENSION_NAME=_C", "-DTORCH_API_INCLUDE_EXTENSION_H", "-DNDEBUG"}
    given = {word for word in built.command("a.cpp") if word.startswith(("-D", "-std"))}
    assert given == always | set(flags.split())
    assert f"-{tag}-" in built.wheel.name
    assert ("-ltorch_python" in (built.folder / "build.ninja").read_text()) == ("abi3" not in tag)
    assert "[$ORIGIN/../torch/lib]" in built.dynamic_section()
    series = ".".join(version.split(".")[:2])
    assert (
        f"Requires-Dist: torch=={series}.*".encode() in built.members["tiny-1.0.dist-info/METADATA"]
    )


def test_a_toolkit_that_does_not_fit_torch_is_refused(kernelwheel, project, tmp_path):
    python, _ = torch_environment(tmp_path / "env", "2.8.0", cuda="12.8")
    own_project(project, binding="torch", files={"csrc/k.cu": ""})
    env = {"CUDA_HOME": os.environ.get("CUDA_HOME")}
    result = run_hook(kernelwheel, project, "toolkit=cuda-13.0", python=python, env=env, status=1)
    assert "CUDA 13.0, but torch 2.8.0 is built for CUDA 12.8" in result.stderr
    own_project(project, binding="torch-stable")
    result = run_hook(kernelwheel, project, "toolkit=cpu", python=python, status=1)
    assert "needs the stable ABI of torch 2.9" in result.stderr


def test_torchs_real_hipify_translates_in_the_build_folder(kernelwheel, project, tmp_path):
    """No ROCm build of torch is on PyPI, so the rest of this torch is a stand-in."""
    python, torch = torch_environment(tmp_path / "env", "2.11.0", hip="5.2.21153")
    uv_install(python, "--no-deps", "--target", tmp_path / "real", "torch==2.11.0")
    (torch / "utils").symlink_to(tmp_path / "real/torch/utils")
    files = {
        "csrc/cuda/fill_cuda.cu": '#include "cuda_value.cuh"\n'
        "__global__ void fill(int* p) { *p = 1; }\n"
        "int launch(int* p, Stream s) { fill<<<1, 1, 0, s>>>(p); return cudaGetLastError(); }\n",
        "csrc/include/cuda_value.cuh": "#include <cuda_runtime.h>\nusing Stream = cudaStream_t;\n",
        "csrc/host.cpp": "#include <cuda_runtime_api.h>\n"
        "int wait() { return cudaDeviceSynchronize(); }\n",
    }
    own_project(project, binding="torch", files=files)
    with open(project / "csrc/host.cpp", "ab") as file:
        file.write("// 注释\n".encode("gbk"))
    before = snapshot(project)
    built = run_hook(kernelwheel, project, "gpu-arch=gfx90a", python=python)
    assert snapshot(project) == before
    (library,) = (built.folder / "lib/tiny").iterdir()
    symbols = subprocess.check_output(["nm", "-Du", library], text=True)
    assert "hipDeviceSynchronize" in symbols
    assert "hipLaunchKernel" in symbols
    assert "cuda" not in symbols
    assert "-lc10_hip -ltorch_hip" in (built.folder / "build.ninja").read_text()


def test_the_stable_abi_of_the_real_torch(kernelwheel, build, project):
    files = {"csrc/count.cpp": STABLE_OPERATOR}
    metadata = 'dynamic = ["dependencies"]'
    extension = 'torch-target = "2.10"'
    own_project(project, extension, metadata=metadata, binding="torch-stable", files=files)
    script = "import torch, tiny; print('counted', torch.ops.tiny.count(torch.ones(7)))"
    axes = ["--python", "3.12,3.13", "--torch", "2.11.0", "--cuda", "13.0"]
    flags = ["--test-command", f'python -c "{script}"']
    (cell,) = cells_of(build(*axes, *flags, project=project))
    assert "/tiny-1.0+cu130-cp310-abi3-" in cell["wheel"]
    assert Path(cell["log"]).read_text().count("counted 7") == 2
    assert b"Requires-Dist: torch>=2.10" in members_of(cell)["tiny-1.0+cu130.dist-info/METADATA"]
    later = ["--python", "3.12,3.13", "--torch", "2.11.0,2.12.0", "--cuda", "13.0"]
    released = kernelwheel("release", "wheelhouse", "--project", project, *later)
    assert "complete for the plan's 4 cells" in released.stdout
