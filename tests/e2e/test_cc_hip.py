"""hipcc through the launcher."""

import shutil
from pathlib import Path

import pytest
from cc_lab import Project

FILES = {
    "a.hip": """#include <hip/hip_runtime.h>
#ifdef __gfx90a__
#include "wide.h"
#else
#define WIDTH 1
#endif
namespace { __device__ int total; }
__global__ void k(int* p) { *p = total += WIDTH; }
const char* name() { return __FILE__; }
""",
    "wide.h": "#define WIDTH 2\n",
}
FLAGS = ["--offload-arch=gfx90a", "--offload-arch=gfx906", "-O2", "-fno-gpu-rdc", '-DTEXT="a b"']


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, FILES)


def build(project, *extra, **options):
    return project.cc("hipcc", *FLAGS, *extra, "-MD", "-c", "a.hip", "-o", "a.o", **options)


def test_a_header_that_only_one_architecture_reads_is_an_input(project):
    assert [build(project), build(project)] == ["misses", "hits"]
    assert "wide.h" in (project.folder / "a.d").read_text()
    before = (project.folder / "a.o").read_bytes()
    project.write({"wide.h": "#define WIDTH 3\n"})
    assert (build(project), project.reason()) == ("misses", "wide.h changed")
    assert (project.folder / "a.o").read_bytes() != before


def test_what_hipcc_adds_from_its_variables_is_an_input(project):
    assert build(project) == "misses"
    assert build(project, env={"HIPCC_COMPILE_FLAGS_APPEND": "-DMORE"}) == "misses"
    assert build(project, "-save-temps") == "uncached"
    assert list(project.folder.glob("*gfx90a*"))


def test_a_device_library_is_an_input(project, tmp_path):
    (installed,) = Path("/usr/lib").glob("*/amdgcn/bitcode")
    copy = shutil.copytree(installed, tmp_path / "bitcode")
    env = {"DEVICE_LIB_PATH": copy}
    assert build(project, env=env) == "misses"
    shutil.copy(copy / "oclc_daz_opt_on.bc", copy / "oclc_daz_opt_off.bc")
    assert build(project, env=env) == "misses"
    assert project.reason().endswith("oclc_daz_opt_off.bc changed")
