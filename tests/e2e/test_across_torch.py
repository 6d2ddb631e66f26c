"""Compiles shared between torch versions. nvcc is real, and torch a few headers."""

import json
import shutil

import pytest
from real_torch_programs import compare, make_environment
from tiny_project import cells_of, make_project, members_of, write
from toolchain_lab import log_of, outcomes, record_of, traced_steps
from torch_programs import ONE_OF_EACH, VERSIONS

# As torch's own build helper does.
COMPILE = """
import torch
flags = ["-I" + torch.__path__[0] + "/include", "-DTORCH_" + torch.__version__.replace(".", "_")]
flags += ["-I" + torch.__path__[0] + "/include/TH"] * (torch.__version__ < "2.12")
standard = "-std=c++17" if torch.__version__ < "2.12" else "-std=c++20"
for source in glob.glob("lib/*.c*"):
    nvcc = ["nvcc", standard, "-lineinfo", "-arch=sm_90", "-Xcompiler"]
    compiler = nvcc if source.endswith(".cu") else ["c++"]
    run(*compiler, "-fPIC", *flags, "-c", source, "-o", source + ".o")
    libraries.append(source + ".o")
libraries += ["-L" + os.environ["CUDA_HOME"] + "/lib64", "-lcudart_static"]
"""
KERNEL = """#include <lib/core.h>
template <int N> __global__ void k(float* p) {
#pragma unroll
  for (int i = 0; i < N; ++i) p[i] = sinf(p[i] + USE) * p[i + 1];
}
template __global__ void k<SIZE>(float*);
"""


@pytest.fixture(scope="module")
def pythons(tmp_path_factory):
    folder = tmp_path_factory.mktemp("torches")
    return [make_environment(folder / version, version) for version in VERSIONS]


@pytest.fixture
def matrix(build, project, pythons):
    def run(*flags, files=None, **options):
        if files:
            config = f"toolkit = 'cu130'\ngpu-arch = '9.0'\ntorch = {VERSIONS}"
            make_project(project, config, COMPILE, files=files)
        environments = [f"--env={python}" for python in pythons]
        return cells_of(build("--profile", *environments, *flags, **options))

    return run


def kernel(use, size=1):
    return KERNEL.replace("USE", use).replace("SIZE", str(size))


def test_generated_programs_have_the_code_of_a_plain_compile(pythons, tmp_path):
    differences, counts = compare(range(ONE_OF_EACH), pythons, tmp_path)
    assert differences == []
    assert counts["taken"] > 0
    assert counts["own"] > 8


def test_what_is_compiled_once_and_what_for_each_torch(matrix):
    files = {
        "lib/free.cpp": "int one() { return 1; }\n",
        "lib/asks.cpp": "#ifdef TORCH_2_13_0\nint newest;\n#endif\n",
        "lib/heavy.cu": kernel("twice(i)", 300),
        "lib/light.cu": kernel("twice(i)").replace(" k", " light"),
    }
    cells = matrix(files=files)
    assert outcomes(cells, "free.cpp") == ["compiled", "shared", "shared"]
    assert outcomes(cells, "asks.cpp") == ["compiled", "compiled", "shared"]
    heavy = traced_steps(cells, "heavy.cu")
    assert (heavy.count("cicc compute_90"), heavy.count("ptxas sm_90")) == (1, 1)
    assert not [step for step in traced_steps(cells, "light.cu") if "witness" in step]
    assert str([record_of(cell)["compiles"] for cell in cells]).count("optimised under") == 2


def test_a_wheel_does_not_depend_on_which_torch_came_first(matrix, kernelwheel, tmp_path, project):
    env = {"KERNELWHEEL_ALWAYS_WITNESS": "1"}
    (alone,) = matrix("--only=*2.11*", files={"lib/k.cu": kernel("twice(i)")}, env=env)
    members = members_of(alone)
    shutil.rmtree(tmp_path / "cache")
    matrix("--only=*2.13*", env=env)
    (second,) = matrix("--only=*2.11*", "--force", env=env)
    assert "optimised under torch 2.13.0" in kernelwheel("cache", "explain", "k.cu").stdout
    assert members_of(second) == members
    matrix("--only=*2.11*", "--verify-cache", env=env)

    write(project, {"lib/k.cu": kernel("limit")})
    reasons = [str(record_of(cell)["compiles"]) for cell in matrix(env=env)]
    assert "optimised under" not in reasons[2]
    assert sum("optimised under" in reason for reason in reasons) == 1


def test_a_kernel_that_is_no_template_is_shared_too(matrix):
    source = "#include <lib/core.h>\n__global__ void k(int* p) { *p = twice(*p); }\n"
    cells = matrix(files={"lib/k.cu": source}, env={"KERNELWHEEL_ALWAYS_WITNESS": "1"})
    assert traced_steps(cells, "k.cu").count("cicc compute_90") == 1


def test_a_group_can_hold_all_torch_versions(kernelwheel, project):
    make_project(project, f"toolkit = 'cu130'\ntorch = {VERSIONS}")

    def groups(*flags):
        plan = kernelwheel("plan", project, "--format=github", *flags).stdout
        return [
            (job["group"].rsplit("-", 1)[0], job["torch"]) for job in json.loads(plan)["include"]
        ]

    assert groups() == [(f"torch{version}-cu130", version) for version in VERSIONS]
    assert groups("--group-by=toolkit") == [("cu130", " ".join(VERSIONS))]


USES_PYTHON = "#include <Python.h>\nauto made() { return PyDict_New(); }\n"


@pytest.mark.parametrize("start", [USES_PYTHON, ""], ids=["module", "no-python"])
def test_a_file_gets_only_the_operators_of_torch_that_it_uses(build, project, tmp_path, start):
    python = make_environment(tmp_path / "env", VERSIONS[0])
    include = next(tmp_path.glob("env/lib/*/site-packages/torch/include"))
    files = {f"ATen/ops/f{n}.h": f"inline int f{n}() {{ return {n}; }}\n" for n in range(120)}
    files["ATen/ops/f1.h"] = "inline int pick(int) { return 2; }\n"
    files["ATen/ops/f2.h"] = "static_assert(true);\nextern int seen;\nstatic int once = ++seen;\n"
    files["ATen/ops/f3.h"] = "inline int spare() { int never_read; return 3; }\n"
    everything = "".join(f"#include <{name}>\n" for name in files)
    write(include, {**files, "all.h": "inline int pick(long) { return 1; }\n" + everything})
    source = """#include <all.h>
        int seen;
        extern "C" int answer() { return f39() + pick(1) + seen; }
    """
    before = COMPILE.replace("*flags,", '*flags, "-Wall", "-I" + sysconfig.get_path("include"),')
    before = before.rpartition("libraries +=")[0]
    files = {"lib/a.cpp": start + source, "csrc/answer.c": ""}
    make_project(project, "torch = '2.11'", before, files=files)
    (cell,) = cells_of(build("--env", python, "--verify-cache", "--test-command=tiny-answer"))
    assert "it is 42" in log_of(cell)
    assert "never_read" not in log_of(cell)
    (whole,) = cells_of(build("--env", python, "--force", env={"KERNELWHEEL_KEEP_BINDINGS": "1"}))
    assert "never_read" in log_of(whole)
