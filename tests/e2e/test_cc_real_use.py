"""The options and launchers of real projects, and what a build says of files it cannot share."""

import os
import shutil

import pytest
from cc_lab import CLANG, Cell, Project, run, toolkit, write
from dev_cache import conda_prefix
from tiny_project import make_project

KERNEL = "__global__ void k(float* x) { *x *= 2; }\n"
FLASH_MLA = """-O3 -std=c++20 -DNDEBUG -D_USE_MATH_DEFINES -Wno-deprecated-declarations
-U__CUDA_NO_HALF_OPERATORS__ --expt-relaxed-constexpr --expt-extended-lambda --use_fast_math
--ptxas-options=-v,--register-usage-level=10,--warn-on-spills,--warn-on-local-memory-usage
-lineinfo --source-in-ptx -gencode arch=compute_90a,code=sm_90a --threads 32"""
FLASH_ATTENTION_ROCM = """-x hip -nogpuinc -nogpulib --offload-arch=gfx90a -O3 -std=c++20
-fgpu-flush-denormals-to-zero -fno-offload-uniform-block -mllvm --lsr-drop-solution=1
-mllvm -enable-post-misched=0 -mllvm -amdgpu-early-inline-all=true
-mllvm -amdgpu-function-calls=false -fno-gpu-rdc"""


@pytest.mark.parametrize(
    ("compiler", "flags", "text"),
    [("nvcc", FLASH_MLA, KERNEL), (CLANG, FLASH_ATTENTION_ROCM, "int f() { return 1; }\n")],
    ids=["FlashMLA", "flash-attention for ROCm"],
)
def test_real_options_share(tmp_path, compiler, flags, text):
    cells = [Cell(tmp_path, f"cp3{n}", {"a.cu": text}, n, toolkit()) for n in (11, 13)]
    outcomes = [cell.run(compiler, *flags.split(), "-c", "a.cu") for cell in cells]
    assert outcomes == [["compiled"], ["shared"]]


def test_amdclang_is_cached_with_the_clang_that_it_starts(tmp_path):
    project = Project(tmp_path, {"a.cpp": "int value() { return 1; }\n"})
    tools = project.folder / "bin"
    # As in ROCm: amdclang++ is a link to amdllvm, a program that starts the clang++ beside it.
    starter = f'int main(int n, char** v) {{ return execv(v[0] = "{tools}/clang++", v); }}'
    write(tools, {"amdllvm.c": f"#include <unistd.h>\n{starter}\n"})
    run(["gcc", "amdllvm.c", "-o", "amdllvm"], tools)
    (tools / "amdclang++").symlink_to("amdllvm")
    for clang in (CLANG, "clang++-15"):
        (tools / "clang++").unlink(missing_ok=True)
        (tools / "clang++").symlink_to(shutil.which(clang))
        outcomes = [project.cc(tools / "amdclang++", "-c", "a.cpp") for _ in range(2)]
        assert outcomes == ["misses", "hits"]


def test_a_project_that_picks_sccache_still_shares(tmp_path):
    path = f"{conda_prefix('sccache', ['sccache'])}/bin:{os.environ['PATH']}"
    env = {"PATH": path, "SCCACHE_DIR": tmp_path / "own", "SCCACHE_SERVER_UDS": tmp_path / "socket"}
    cells = [Cell(tmp_path, f"cp3{n}", {"a.cu": KERNEL}, n, toolkit()) for n in (11, 13)]
    outcomes = [cell.run("sccache", "nvcc", "-c", "a.cu", env=env) for cell in cells]
    assert outcomes == [["compiled"], ["shared"]]
    assert not (tmp_path / "socket").exists()


def test_the_summary_names_a_slow_file_that_each_python_compiled(kernelwheel, project, tmp_path):
    slow = f"""#!/bin/sh
case "$*" in */dev/null*) ;; *) sleep 5;; esac
exec {shutil.which("as")} "$@"
"""
    write(tmp_path / "tools", {"as": slow})
    make_project(project, 'python = ["3.11", "3.12"]')
    built = kernelwheel("build", project, env={"PATH": f"{tmp_path}/tools:{os.environ['PATH']}"})
    summary = (built.stdout + built.stderr).split("compiled for each Python:")[1]
    assert "csrc/module.c (2 Pythons" in summary
    assert "it uses Py" in summary
    assert "answer.c" not in summary
