"""Projects that choose their own GPU targets and processor, judged by cuobjdump."""

import re

import pytest
from check_judges import cuobjdump
from tiny_project import KERNEL, cells_of, make_project
from toolchain_lab import outcomes, output_of, unpack

CUDA = "toolkit = 'cuda-13.0'\ngpu-arch = '9.0'\n"
OWN_TARGETS = """
nvcc = ["nvcc", "-Xcompiler=-fPIC"]
def targets(*numbers): return [f"-gencode=arch=compute_{n},code=sm_{n}" for n in numbers]
libraries += ["-L" + os.environ["CUDA_HOME"] + "/lib64", "-lcudart_static"]
"""
FILES = {
    "all.cu": KERNEL,
    "later.cu": KERNEL.replace("fill", "tile").replace("launch", "start"),
}


def images(cell, folder):
    text = output_of(cuobjdump(), "-all", "-lelf", "-lptx", unpack(cell, folder))
    return set(re.findall(r"sm_\w+\.(?:cubin|ptx)", text))


def test_limit_drops_targets_and_a_file_for_other_gpus_still_links(build, project, tmp_path):
    before = """
run(*nvcc, *targets(80, 90, "100a"), "-dc", "all.cu")
run(*nvcc, *targets("100a", "120a"), "-dc", "later.cu")
run(*nvcc, *targets(80, 90, "100a", "120a"), "-dlink", "all.o", "later.o", "-o", "link.o")
run(*nvcc, *targets("100a", "120a"), "-dlink", "later.o", "-o", "alone.o")
libraries[:0] = ["all.o", "later.o", "link.o", "-Wl,-u,_Z5startPi"]
"""
    config = CUDA + "python = '3.12 3.13'\ngpu-arch-mode = 'limit'"
    make_project(project, config, OWN_TARGETS + before, files=FILES)
    cells = cells_of(build())
    assert images(cells[0], tmp_path / "wheel") == {"sm_90.cubin", "sm_100a.ptx"}
    assert outcomes(cells, "all.cu") == ["compiled", "shared"]


def test_ask_tells_at_the_first_compile_and_force_adds_the_target(build, project, tmp_path):
    before = """
run(*nvcc, "-c", "all.cu")
libraries.insert(0, "all.o")
"""
    make_project(project, CUDA, OWN_TARGETS + before, files=FILES)
    own = {"NVCC_APPEND_FLAGS": "-gencode arch=compute_80,code=sm_80"}
    lines = build(env=own, status=1).stderr.splitlines()
    (at,) = (i for i, line in enumerate(lines) if "all.cu is compiled for sm_80, but" in line)
    assert lines[at - 1].endswith(": compile") and '"force"' in lines[at]

    (cell,) = cells_of(build("--gpu-arch-mode=force", env=own))
    assert images(cell, tmp_path / "wheel") == {"sm_90.cubin"}


def test_limit_reaches_hipcc(build, project, tmp_path, kernelwheel):
    before = """
run("hipcc", "-fPIC", "--offload-arch=gfx906", "--offload-arch=gfx90a", "-c", "k.hip")
libraries += ["k.o", "-lamdhip64"]
"""
    config = "toolkit = 'rocm-5.2'\ngpu-arch = 'gfx90a'\ngpu-arch-mode = 'limit'"
    make_project(project, config, before, files={"k.hip": "#include <hip/hip_runtime.h>" + KERNEL})
    module = unpack(cells_of(build())[0], tmp_path / "wheel")
    assert set(re.findall(r"gfx\w+", output_of("roc-obj-ls", module))) == {"gfx90a"}


@pytest.mark.parametrize(("flags", "warned"), [([], True), (["--no-repair"], False)])
def test_code_for_this_processor_is_reported_in_a_manylinux_wheel(build, project, flags, warned):
    make_project(project, before="run('cc', '-march=native', '-c', 'csrc/answer.c')")
    warnings = cells_of(build(*flags))[0]["warnings"]
    assert any("answer.c is compiled with -march=native" in text for text in warnings) == warned


def test_a_long_compile_tells_its_progress_off_a_terminal(build, project):
    # The compiler waits for its header, a pipe.
    before = """
import time
run("cc", "-c", "csrc/answer.c")
os.mkfifo("slow.h")
slow = subprocess.Popen(["cc", "-c", "--coverage", "-include", "slow.h", "csrc/answer.c"])
time.sleep(32)
open("slow.h", "w").close()
slow.wait()
"""
    make_project(project, before=before)
    pulse = r"compiling for 3\ds: 1 file done, 0 of them shared; 1 running in [\d.]+ MB"
    assert len(re.findall(pulse, build().stderr)) == 1
