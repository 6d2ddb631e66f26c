"""The backend with the real nvcc and hipcc, and with stand-ins for DTK and MUSA."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from backend_lab import (
    NO_TOOLKIT,
    add_translator,
    calls_of,
    commit_all,
    copy_example,
    own_project,
    run_hook,
    stand_in_dtk,
    stand_in_musa,
)
from tiny_project import CPU, cells_of, members_of, snapshot, write

CUDA = {"CUDA_HOME": os.environ.get("CUDA_HOME"), "TORCH_CUDA_ARCH_LIST": "9.0"}
HIP_KERNEL = "#include <hip/hip_runtime.h>\n__global__ void NAME(int* p) { *p = 1; }\n"
CUDA_KERNEL = """
#include <cuda_runtime.h>
#include "../shared/value.cuh"
__global__ void fill(int* p) { *p = VALUE; }
int launch(int* p) { fill<<<1, 1>>>(p); return cudaGetLastError(); }
"""
CUDA_FILES = {"csrc/fill.cu": CUDA_KERNEL, "shared/value.cuh": "#define VALUE 1\n"}


def archs_of(command):
    return [word.split("=")[1] for word in command if word.startswith("--offload-arch=")]


def test_the_hip_example_with_the_real_hipcc(build, kernelwheel, project):
    sha = commit_all(copy_example("decay", project))
    (cell,) = cells_of(build("--toolkit", "rocm-5.2", env=NO_TOOLKIT))
    assert f"/decay-1.0.0+git{sha}.rocm5.2-cp310-abi3-manylinux" in cell["wheel"]
    assert "decay/presets/.default" in members_of(cell)
    assert Path(cell["log"]).read_text().count("\nblocks of 256 threads; rate = 0.01") == 3
    report = kernelwheel("check", cell["wheel"], "--gpu-arch", "gfx906,gfx90a").stdout
    assert "gfx906" in report
    assert "gfx90a" in report
    kernelwheel("check", cell["wheel"], "--gpu-arch", "gfx908", status=1)


def test_a_device_header_rebuilds_just_its_users(kernelwheel, project):
    copy_example("decay", project)
    # hipcc's own dependency file leaves this one out.
    clip = project / "kernel/ops/clip.hip"
    clip.write_text('#ifdef __gfx906__\n#include "vega.cuh"\n#endif\n' + clip.read_text())
    before = snapshot(write(project, {"kernel/ops/vega.cuh": ""}))
    built = run_hook(kernelwheel, project)
    assert archs_of(built.command("clip.hip")) == ["gfx906", "gfx90a"]
    assert snapshot(project) == before
    assert "no work to do" in run_hook(kernelwheel, project).log
    for header, user in [("shrink.cuh", "decay.hip"), ("vega.cuh", "clip.hip")]:
        with open(project / "kernel/ops" / header, "a") as file:
            file.write("// An edit.\n")
        assert run_hook(kernelwheel, project).compiled() == [f"kernel/ops/{user}"]


def test_dtk_through_to_a_finished_wheel(build, project, tmp_path):
    dtk = stand_in_dtk(tmp_path / "dtk")
    copy_example("decay", project)
    env = {**NO_TOOLKIT, "ROCM_HOME": dtk, "PYTORCH_ROCM_ARCH": "gfx906"}
    (cell,) = cells_of(build("--python", "3.12", env=env))
    assert cell["name"] == f"cp312-dtk26.04-{CPU}"
    assert "/decay-1.0.0+dtk26.4-cp310-abi3-manylinux" in cell["wheel"]
    assert "blocks of 1024 threads" in Path(cell["log"]).read_text()


@pytest.mark.parametrize(
    ("files", "version", "archs"),
    [
        ({".info/rocm_version": "25042\n"}, "25.04.2", ["gfx906", "gfx926", "gfx928", "gfx936"]),
        ({".info/rocm_version": "2604\n"}, "26.04", ["gfx928", "gfx936", "gfx938"]),
    ],
)
def test_dtks_versions_and_exact_command(kernelwheel, project, tmp_path, files, version, archs):
    dtk = stand_in_dtk(tmp_path / "dtk", files)
    extension = 'flags.hipcc = ["-mllvm -inline-threshold=9"]\nflags.link = "-Wl,-z,now"'
    own_project(project, extension, binding="none", files={"csrc/k.hip": "int k;\n"})
    built = run_hook(kernelwheel, project, env={"ROCM_PATH": dtk})
    assert f"({version}) in {dtk}" in built.log
    target = "objects/tiny._C/csrc/k.hip.o"
    # The launcher asks hipcc for its command, and runs that.
    assert [words for words in calls_of(dtk) if target in words][-1] == [
        "-###",
        *("-x", "hip", "-DWITH_ROCM", "-DUSE_ROCM=1", "-D__HIP_PLATFORM_AMD__=1"),
        *("-D__HIP_PLATFORM_HCC__=1", "-DWITH_DTK", "-std=c++17", "-O3", "-fPIC", "-fno-gpu-rdc"),
        *("-DCUDA_HAS_FP16=1", "--gpu-max-threads-per-block=1024", "-mllvm", "-inline-threshold=9"),
        *(f"--offload-arch={arch}" for arch in archs),
        *("-MD", "-MF", f"{target}.d", "-c", f"{project}/csrc/k.hip", "-o", target),
    ]


def test_where_toolkits_are_found(kernelwheel, project, tmp_path):
    def planned(status=0, **env):
        flags = ["--python", "3.12", "--json", "--gpu-arch", env.pop("arch", "gfx906")]
        result = kernelwheel("plan", project, *flags, env={**NO_TOOLKIT, **env}, status=status)
        return result.stderr if status else json.loads(result.stdout)["cells"][0]["toolkit"]

    own_project(project)
    new = stand_in_dtk(tmp_path / "new")
    old = stand_in_dtk(tmp_path / "old", {".dtk_version": "DTK-25.04.2\n"}, "hip/bin/hipcc")
    assert planned(ROCM_HOME=old, ROCM_PATH=new) == "dtk-25.04"
    assert planned(ROCM_PATH=new, PATH=f"{old}/hip/bin:{os.environ['PATH']}") == "dtk-26.04"
    assert planned(ROCM_PATH="/usr") == "rocm-5.2"
    assert "ROCM_HOME is" in planned(2, ROCM_HOME=tmp_path, ROCM_PATH=new)
    musa, other = stand_in_musa(tmp_path / "musa"), stand_in_musa(tmp_path / "other", "3.1.0")
    path = f"{other}/bin:{os.environ['PATH']}"
    assert planned(MUSA_HOME=musa, PATH=path, arch="mp_31") == "musa-4.3"

    # Through a link on PATH, and out of the hip folder.
    (tmp_path / "links").mkdir()
    (tmp_path / "links/hipcc").symlink_to(old / "hip/bin/hipcc")
    env = {"PATH": f"{tmp_path}/links:{path}"}
    assert f"(25.04.2) in {old}\n" in run_hook(kernelwheel, project, "toolkit=dtk", env=env).log
    assert f"(3.1.0) in {other}\n" in run_hook(kernelwheel, project, "toolkit=musa", env=env).log
    write(project, CUDA_FILES)
    both = run_hook(kernelwheel, project, env={"ROCM_HOME": new, "MUSA_HOME": musa}, status=2)
    assert "more than one toolkit" in both.stderr


def test_generated_hip_is_skipped_and_written_hip_is_kept(kernelwheel, project):
    mark = "// !!! This is a file automatically generated by hipify!!!\n#error stale\n"
    files = {"csrc/old.hip": mark, "csrc/old_hip.cpp": mark, "csrc/own_hip.cpp": ""}
    files |= {"csrc/k.hip": HIP_KERNEL, "csrc/k.cu": "#error replaced", "csrc/m.mu": "#error"}
    own_project(project, 'flags.hipcc = "--offload-arch=gfx908"', files=files)
    built = run_hook(kernelwheel, project, "toolkit=rocm", env={"PYTORCH_ROCM_ARCH": "gfx906"})
    assert built.compiled() == ["csrc/answer.c", "csrc/k.hip", "csrc/module.c", "csrc/own_hip.cpp"]
    assert archs_of(built.command("k.hip")) == ["gfx908"]
    assert "csrc/k.cu is left out" in built.log
    cpu = run_hook(kernelwheel, project, "toolkit=cpu")
    assert cpu.compiled() == ["csrc/answer.c", "csrc/module.c"]


@pytest.mark.parametrize("vendor", ["dtk", "musa"])
def test_torch_free_cuda_needs_the_toolkits_translator(kernelwheel, project, tmp_path, vendor):
    root = (stand_in_dtk if vendor == "dtk" else stand_in_musa)(tmp_path / vendor)
    env = {"ROCM_HOME": root, "PYTORCH_ROCM_ARCH": "gfx906"}
    name, flag, header, prefix = "hipify-perl", "-inplace", "hip/hip_runtime.h", "hip"
    if vendor == "musa":
        env = {"MUSA_HOME": root, "MUSA_ARCH": "mp_31"}
        name, flag, header, prefix = "musify-text", "--inplace", "musa_runtime.h", "musa"
    before = snapshot(own_project(project, files=CUDA_FILES))
    assert f"there is no {name}" in run_hook(kernelwheel, project, env=env, status=1).stderr
    add_translator(root / "bin" / name, header, prefix)
    built = run_hook(kernelwheel, project, env=env)
    assert any(words[0] == flag for words in calls_of(root))
    assert f"{prefix}GetLastError".encode() in b"".join(built.members.values())
    assert snapshot(project) == before
    assert "translating" not in run_hook(kernelwheel, project, env=env).log
    write(project, {"shared/value.cuh": "#define VALUE 2\n"})
    edited = run_hook(kernelwheel, project, env=env)
    assert "translating 1 of" in edited.log
    assert edited.compiled() == ["csrc/fill.cu"]


def test_musas_architecture_and_exact_commands(kernelwheel, project, tmp_path):
    musa = stand_in_musa(tmp_path / "musa")
    own_project(project, binding="none", files={"csrc/k.mu": "#include <musa_runtime.h>\n"})
    unset = run_hook(kernelwheel, project, env={"MUSA_HOME": musa}, status=2).stderr
    assert "no GPU architecture is named" in unset
    assert "MUSA_ARCH" in unset
    built = run_hook(kernelwheel, project, env={"MUSA_HOME": musa, "MUSA_ARCH": "31"})
    assert built.wheel.name == f"tiny-1.0-py3-none-linux_{CPU}.whl"
    target = "objects/tiny._C/csrc/k.mu.o"
    compile_, link = [words for words in calls_of(musa) if target in words][-2:]
    assert compile_ == [
        *("-x", "musa", "-DWITH_MUSA", "-isystem", f"{musa}/include", "-std=c++17", "-O2", "-fPIC"),
        *("--offload-arch=mp_31", "-MD", "-MF", f"{target}.d"),
        *("-c", f"{project}/csrc/k.mu", "-o", target),
    ]
    assert link == [
        *("-shared", "-fPIC", "objects/tiny._C/csrc/answer.c.o", target, f"-L{musa}/lib"),
        *("-lmusa", "-lmusart", "-o", "lib/tiny/lib_C.so"),
    ]


def test_nvcc_gets_architectures_and_a_device_link(kernelwheel, project):
    files = {"csrc/a.cu": "__device__ int one();\n__global__ void k(int* p) { *p = one(); }\n"}
    files["csrc/b.cu"] = "__device__ int one() { return 1; }\n"
    own_project(project, 'flags.nvcc = "-rdc=true"', files=files)
    dropped = run_hook(kernelwheel, project, "gpu-arch=5.0", env=CUDA, status=2)
    assert "does not compile for sm_50" in dropped.stderr
    built = run_hook(kernelwheel, project, "gpu-arch=9.0a+PTX", env=CUDA)
    assert [word for word in built.command("a.cu") if "gencode" in word] == [
        "-gencode=arch=compute_90a,code=sm_90a",
        "-gencode=arch=compute_90a,code=compute_90a",
    ]
    (library,) = (built.folder / "lib/tiny").iterdir()
    unbound = subprocess.check_output(["ldd", "-r", library], text=True, stderr=subprocess.STDOUT)
    assert set(re.findall(r"undefined symbol: (\w+)", unbound)) == {
        "PyLong_FromLong",
        "PyModuleDef_Init",
    }
    assert not re.search("NEEDED.*cudart", built.dynamic_section())
    kernelwheel("check", built.wheel, "--gpu-arch", "9.0a")
