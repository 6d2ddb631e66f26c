"""ROCm in its newer forms. hipcc is Debian's; AMD's packages and amdclang++ are stand-ins."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from backend_lab import NO_TOOLKIT, own_project, stand_in_torch
from release_lab import serve
from tiny_project import KERNEL, cells_of, make_project, make_venv, make_wheel, members_of, write
from toolchain_lab import log_of, record_of, traced_steps

HIP_KERNEL = "#include <hip/hip_runtime.h>\n" + KERNEL
SDK = """#!python
import os, pathlib, sysconfig
root = pathlib.Path(sysconfig.get_path("platlib"), "_rocm_sdk_devel")
if not root.exists():
    for folder in ["bin", ".info"]:
        (root / folder).mkdir(parents=True)
    (root / ".info/version").write_text("10.0.0")
    (root / "bin/hipcc").write_text('#!/bin/sh\\nunset ROCM_PATH; exec /usr/bin/hipcc "$@"')
    (root / "bin/hipcc").chmod(0o755)
print(root)
"""
LOOK = """
import shutil
print("found:", [name for name in ["nvcc", "hipcc", "sort"] if shutil.which(name)])
for name in ["nvcc", "hipcc"]:
    if shutil.which(name):
        print("root:", os.listdir(os.path.dirname(os.path.dirname(shutil.which(name))) + "/bin"))
"""


def sdk_wheel(folder):
    return make_wheel(folder, "rocm", "10.0.0", {"rocm-10.0.0.data/scripts/rocm-sdk": SDK})


def steps_of(cell):
    """Those that compile its HIP file."""
    return [step for step in traced_steps([cell], ".hip") if step.startswith("compile")]


def test_amds_packages_are_found_in_an_environment(kernelwheel, project, tmp_path):
    python = make_venv(tmp_path / "env")
    subprocess.run(["uv", "pip", "install", "-qn", "-p", python, sdk_wheel(tmp_path)], check=True)
    torch = stand_in_torch(next(tmp_path.glob("env/lib/*/site-packages")), "2.15.0", hip="7.15.0")
    with open(torch / "version.py", "a") as file:
        file.write("rocm = '10.0.0'\n")
    make_project(project, "toolkit = 'rocm-10.0'\ntorch = '2.15'")
    assert "torch2.15.0-rocm10.0" in kernelwheel("plan", project, "--env", python).stdout
    env = {**NO_TOOLKIT, "PATH": f"{python.parent}:{os.environ['PATH']}"}
    found = json.loads(kernelwheel("doctor", "--json", env=env, status=None).stdout)["toolkits"]
    assert {"name": "ROCm", "version": "10.0.0", "path": f"{torch.parent}/_rocm_sdk_devel"} in found


def test_amds_packages_are_provided(build, project, tmp_path):
    sdk_wheel(tmp_path / "index/rocm")
    own_project(project, files={"csrc/k.hip": HIP_KERNEL})
    flags = ["--python=3.12", "--toolkit=rocm-10.0", "--gpu-arch=gfx906"]
    with serve(tmp_path / "index") as (url, _):
        env = {**NO_TOOLKIT, "UV_CACHE_DIR": tmp_path / "uv"}
        flags += ["--rocm-index", url, "--pip-index", url]
        assert "providing ROCm 10.0" in build(*flags, env=env).stderr
    (cell,) = cells_of(build(*flags, "--force", env=env))
    assert record_of(cell)["tools"]["hipcc"] == "10.0.0"


def test_amdclang_without_hipcc(build, project, tmp_path):
    root = write(tmp_path / "rocm", {".info/version": "10.0.0"})
    (root / "llvm/bin").mkdir(parents=True)
    (root / "llvm/bin/amdclang++").symlink_to(shutil.which("clang++-15"))
    (root / "include").mkdir()
    (root / "include/hip").symlink_to("/usr/include/hip")
    (root / "bin").mkdir()
    (root / "bin/.hipVersion").write_text("HIP_VERSION_MAJOR=5\nHIP_VERSION_MINOR=2\n")
    (root / "amdgcn").symlink_to(next(Path("/usr/lib").glob("*/amdgcn")))
    own_project(project, files={"csrc/k.hip": HIP_KERNEL})
    flags = ["--python=3.12", "--toolkit=rocm-10.0", "--gpu-arch=gfx906", "--profile"]
    (cell,) = cells_of(build(*flags, env={**NO_TOOLKIT, "ROCM_HOME": root}))
    assert steps_of(cell) == ["compile gfx906", "compile"]


def test_a_build_finds_only_its_cells_compiler_on_path(build, project):
    config = "toolkit = 'cpu cu130 rocm-5.2'\ncheck.compiles-at-run-time = true"
    make_project(project, config, LOOK)
    cpu, cuda, rocm = map(log_of, cells_of(build(env=NO_TOOLKIT)))
    assert "found: ['sort']" in cpu
    assert "found: ['nvcc', 'sort']" in cuda
    assert "found: ['hipcc', 'sort']" in rocm
    assert "'hipconfig'" in rocm


def test_cmake_is_given_amds_architectures(build, project):
    cmake = 'project(p NONE)\nmessage("for ${CMAKE_HIP_ARCHITECTURES} and ${GPU_TARGETS}")\n'
    config = "toolkit = 'rocm-5.2'\ngpu-arch = 'gfx906 gfx90a'\ncheck.compiles-at-run-time = true"
    make_project(project, config, "run('cmake', '-Bb', '-S.')", files={"CMakeLists.txt": cmake})
    assert "for gfx906;gfx90a and gfx906;gfx90a" in log_of(cells_of(build(env=NO_TOOLKIT))[0])


def test_hips_architectures_are_cached_one_by_one(build, project):
    files = {"csrc/k.hip": '#include "k.h"\n', "csrc/k.h": HIP_KERNEL}
    own_project(project, tool='python = "3.12"\ntoolkit = "rocm-5.2"', files=files)

    def built(*flags):
        return cells_of(build("--profile", *flags, env=NO_TOOLKIT))[0]

    assert steps_of(built("--gpu-arch=gfx906")) == ["compile gfx906", "compile"]
    both = built("--gpu-arch=gfx906,gfx90a")
    assert steps_of(both) == ["compile gfx90a", "compile"]
    members = members_of(both)
    assert members == members_of(built("--gpu-arch=gfx906,gfx90a", "--no-cache", "--force"))
    write(project, {"csrc/k.h": HIP_KERNEL.replace("= 1", "= 2")})
    assert steps_of(built("--gpu-arch=gfx906")) == ["compile gfx906", "compile"]
