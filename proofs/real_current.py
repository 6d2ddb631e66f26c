"""This month's toolkits, torch releases and Pythons. Name parts to run only those.

It downloads about 20 GB. The parts `debian13` and `rocm` use podman, and need root.
"""

import json
import os
import re
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path
from typing import Any

from container_lab import Engine, private_podman, python_mounts, root_archive
from dev_cache import dev_cache, install
from real_toolchains import EXCEPTIONS, PROJECT
from sdists import BINARY

WORK = dev_cache() / "real-current"
OUT = BINARY.parents[1] / "real/current"
Cell = dict[str, Any]

RUN = ["--rm", "--network=none", "--ulimit=nofile=1024", "--ulimit=nproc=1024"]
ARCHS = ["gfx942", "gfx950", "gfx1201"]
HIP_PROJECT = {
    "pyproject.toml": """
        [build-system]
        requires = ["kernelwheel"]
        build-backend = "kernelwheel.backend"
        [project]
        name = "filler"
        version = "1.0"
        [[tool.kernelwheel.extension]]
        name = "filler._C"
        sources = ["csrc"]
        binding = "python"
        flags.hipcc = "--offload-compress"
    """,
    "filler/__init__.py": "from . import _C\n",
    "csrc/module.c": """
        #include <Python.h>
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C"};
        PyMODINIT_FUNC PyInit__C(void) { return PyModuleDef_Init(&module); }
    """,
    "csrc/fill.cu": """
        #include <cuda_runtime.h>
        __global__ void fill(int* out) { *out = 1; }
        cudaError_t launch(int* out) { fill<<<1, 1>>>(out); return cudaGetLastError(); }
    """,
}
CMAKE_PROJECT = {
    "pyproject.toml": """
        [build-system]
        requires = ["scikit-build-core", "cmake", "ninja"]
        build-backend = "scikit_build_core.build"
        [project]
        name = "filler"
        version = "1.0"
    """,
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.28)
        project(filler LANGUAGES C HIP)
        find_package(Python COMPONENTS Interpreter Development.Module)
        python_add_library(_C MODULE WITH_SOABI module.c fill.hip)
        install(TARGETS _C DESTINATION filler)
    """,
    "filler/__init__.py": HIP_PROJECT["filler/__init__.py"],
    "module.c": HIP_PROJECT["csrc/module.c"],
    "fill.hip": HIP_PROJECT["csrc/fill.cu"].replace("cuda_", "hip/hip_").replace("cuda", "hip"),
}


def require(holds: object, claim: str) -> None:
    if not holds:
        raise SystemExit(f"it is not so that {claim}")
    print(f"  {claim}")


def record_of(cell: Cell) -> Cell:
    return dict(json.loads(Path(cell["log"]).with_name("build-record.json").read_text()))


def build(name: str, files: dict[str, str], *flags: str, **variables: str) -> list[Cell]:
    for file, text in files.items():
        (WORK / name / file).parent.mkdir(parents=True, exist_ok=True)
        (WORK / name / file).write_text(textwrap.dedent(text))
    places: list[str | Path] = ["--cache-dir", WORK / "cache", "--out", OUT / name]
    subprocess.run([BINARY, "cache", "clear", *places[:2]], stdout=subprocess.DEVNULL)
    command = [BINARY, "build", WORK / name, "--force", "--json", *places, *flags]
    cells = json.loads(subprocess.check_output(command, env=os.environ | variables))["cells"]
    for cell in cells:
        print(f"{Path(cell['wheel']).name}: {record_of(cell)['tools']}")
    return list(cells)


def build_doubler(*flags: str, **variables: str) -> list[Cell]:
    config = 'gpu-arch = "9.0"\ntest-command = "python -P {project}/try_it.py"\n'
    cells = build("doubler", {**PROJECT, "kernelwheel.toml": config}, *flags, **variables)
    logs = [Path(cell["log"]).read_text() for cell in cells]
    require(all(line in log for log in logs for line in EXCEPTIONS), "its operators answer")
    return cells


def unknown() -> None:
    folder = dev_cache() / "cuda-13.5"
    wanted = "cuda-toolkit[nvcc,cudart,cccl,cublas,cusolver,cusparse]==13.5.*"
    install(wanted, folder, "uv", "pip", "install", "-q", "--target", folder, wanted)
    WORK.mkdir(exist_ok=True)
    (WORK / "tables.toml").write_text('forget = "cuda-13.5 torch-2.16.0"\n')
    variables = {"CUDA_HOME": f"{folder}/nvidia/cu13", "KERNELWHEEL_TABLES": f"{WORK}/tables.toml"}
    build_doubler("--python=3.13", "--torch=2.16.0", **variables)


def torches() -> None:
    build_doubler("--python=3.14", "--torch=2.12.1,2.13.0,2.14.1", "--cuda=13.0")
    build_doubler("--python=3.14t", "--torch=2.15.0", "--cuda=13.0", "--torch-toolkit=cu132")


def in_image(engine: Engine, archive: Path) -> list[str]:
    with open(archive, "rb") as file:
        engine("import", "-", "localhost/current:test", stdin=file)
    image = "--container-image=localhost/current:test"
    return ["--container=podman", image, "--container-options=--network=host"]


def debian13() -> None:
    with private_podman() as engine:
        flags = in_image(engine, root_archive(release="trixie"))
        axes = ["--python=3.13", "--torch=2.9.1", "--cuda=12.8"]
        (cell,) = build_doubler(*flags, *axes, **engine.variables)
    require(set(record_of(cell)["toolchain"]) == {"cuda", "gcc"}, "CUDA and GCC were provided")


def bundled_targets(engine: Engine, wheel: str) -> list[str]:
    """By the image's own llvm-objdump."""
    with zipfile.ZipFile(wheel) as archive:
        module = archive.extract(next(n for n in archive.namelist() if ".so" in n), WORK / "seen")
    script = "cp /module.so /tmp/m.so && cd /tmp && /usr/lib/llvm-*/bin/llvm-objcopy "
    script += "--dump-section .hip_fatbin=bundle m.so && /usr/lib/llvm-*/bin/clang-offload-bundler "
    script += "--list --type=o --input=bundle"
    options = [*RUN, f"--volume={module}:/module.so:ro"]
    listing = engine("run", *options, "localhost/current:test", "sh", "-c", script)
    return sorted(re.findall(r"--(gfx\w+)", listing))


def rocm() -> None:
    archive = root_archive(release="sid", packages=["hipcc", "libamdhip64-dev", "hipify-perl"])
    with private_podman() as engine:
        flags = in_image(engine, archive)
        said = engine("run", *RUN, "localhost/current:test", "hipconfig", "--version")
        mounts = [mount for version in ("3.12", "3.13") for mount in python_mounts(version)]
        flags += [f"--container-mounts={mount}" for mount in mounts]
        flags += [
            f"--toolkit=rocm-{'.'.join(said.split('.')[:2])}",
            f"--gpu-arch={','.join(ARCHS)}",
        ]
        for name, files in [("hip", HIP_PROJECT), ("hip-cmake", CMAKE_PROJECT)]:
            cells = build(name, files, *flags, "--python=3.12,3.13,3.14", **engine.variables)
            units = [unit for cell in cells for unit in record_of(cell)["compiles"]]
            outcomes = sorted(
                unit["outcome"] for unit in units if "fill" in Path(unit["source"]).name
            )
            require(outcomes == ["compiled", "shared", "shared"], "its kernel is compiled once")
            report = subprocess.check_output([BINARY, "check", "--json", cells[0]["wheel"]])
            (library,) = json.loads(report)["wheels"][0]["libraries"]
            ours = sorted(target for unit in library["units"] for target in unit["targets"])
            theirs = bundled_targets(engine, cells[0]["wheel"])
            require(ours == theirs == sorted(ARCHS), f"check and the bundler list {ours}")


def distributors() -> None:
    """The system's 3.11, whichever 3.12 is on PATH, and conda-forge's 3.14."""
    system = dev_cache() / "system-python"
    system.mkdir(exist_ok=True)
    if not (system / "python3.11").exists():
        (system / "python3.11").symlink_to("/usr/bin/python3.11")
    files = {
        "setup.py": """
            from setuptools import Extension, setup
            setup(name="hosted", version="1", ext_modules=[Extension("_C", ["m.c", "sum.cpp"])])
        """,
        "m.c": HIP_PROJECT["csrc/module.c"],
        "sum.cpp": "#include <Python.h>\nint sum(int a, int b) { return a + b; }\n",
    }
    path = f"{system}:{os.environ['PATH']}"
    flags = ["--python=3.11,3.12,3.14", "--toolkit=cpu"]
    # Each distributor gives extensions its own compiler and flags, unless the project names some.
    for more in [[], ["--environment=CXX=g++", "--environment=CXXFLAGS=-O2"]]:
        cells = build("hosted", files, *flags, *more, PATH=path)
        units = [unit for cell in cells for unit in record_of(cell)["compiles"]]
        outcomes = sorted(unit["outcome"] for unit in units if unit["source"] == "sum.cpp")
        print(f"  {more}: {outcomes}")
    require(outcomes == ["compiled", "shared", "shared"], "with the same flags they share it")


if __name__ == "__main__":
    parts = [unknown, torches, debian13, rocm, distributors]
    for part in parts:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
