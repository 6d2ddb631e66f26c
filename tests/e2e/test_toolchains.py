"""Provided toolchains and cross-compiling, with conda-forge's real packages."""

import os
import subprocess

import pytest
from check_judges import cuobjdump_targets
from conftest import ROOT
from dev_cache import conda_prefix
from tiny_project import KERNEL, MODULE, cells_of, make_project, members_of, statuses, write
from toolchain_lab import (
    MODERN_CXX,
    MODERN_CXX_PRINTS,
    log_of,
    meets_manylinux_2_28,
    outcomes,
    output_of,
    record_of,
    share_store,
    unpack,
)

SETUPTOOLS = {
    "setup.py": """
        from setuptools import Extension, setup
        extension = Extension("tiny._C", ["module.c", "answer.cpp"], language="c++")
        setup(name="tiny", version="1.0", packages=["tiny"], ext_modules=[extension])
    """,
    "module.c": MODULE,
    "answer.cpp": MODERN_CXX,
    "tiny/__init__.py": "from ._C import answer",
}
CALL = "python -c 'import tiny; assert tiny.answer() == 42'"
OLD = ["--platform", "manylinux_2_28"]
NO_COMPILER_NAMED = dict.fromkeys(["CC", "CXX", "NVCC_CCBIN", "CUDAHOSTCXX"])


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    share_store(tmp_path)
    for name in NO_COMPILER_NAMED:
        monkeypatch.delenv(name, raising=False)


def test_cuda_12_for_an_old_glibc_shared_between_pythons(build, project, tmp_path):
    config = "python = '3.12 3.13'\ntoolkit = 'cu128'\ngpu-arch = '7.0'"
    make_project(project, config, files={"csrc/a.cu": KERNEL})
    write(project, {"csrc/b.cu": "#include <Python.h>\n__global__ void another_kernel() {}\n"})
    cells = cells_of(build(*OLD))
    assert outcomes(cells, "a.cu") == outcomes(cells, "b.cu") == ["compiled", "shared"]
    assert meets_manylinux_2_28(cells[0])
    record = record_of(cells[0])
    assert record["tools"]["nvcc"].startswith("12.8.")
    assert set(record["toolchain"]) == {"cuda", "gcc"}
    versions = {package["name"]: package["version"] for package in record["toolchain"]["gcc"]}
    assert versions["sysroot_linux-64"] == "2.28"
    assert versions["gxx_impl_linux-64"] == record["tools"]["gcc"]
    module = unpack(cells[0], tmp_path / "wheel")
    assert "sm_70" in cuobjdump_targets(module)
    assert f"gcc {record['tools']['gcc']}" in output_of("readelf", "-p", ".comment", module)

    # Warm, it asks no channel. Unrepaired, the module still has no run path into the toolchain.
    offline = ["--conda-channel", f"file://{tmp_path}/nothing"]
    assert statuses(build(*OLD, *offline)) == ["up-to-date"] * 2
    again = build(
        *OLD,
        *offline,
        "--python",
        "3.12",
        "--no-repair",
        "--gcc",
        record["tools"]["gcc"][:2],
        "--from-record",
        "wheelhouse",
        "--out",
        "again",
    )
    assert "providing" not in again.stderr
    assert outcomes(cells_of(again), ".cu") == ["shared"] * 2
    assert "PATH" not in output_of("readelf", "-d", unpack(cells_of(again)[0], tmp_path / "raw"))


def test_this_machines_tools_win_where_they_fit(build, project, tmp_path):
    make_project(project, "toolkit = 'cu130'\ngpu-arch = '9.0'", files={"csrc/a.cu": KERNEL})
    assert set(record_of(cells_of(build(*OLD))[0])["toolchain"]) == {"gcc"}
    assert record_of(cells_of(build())[0])["toolchain"] == {}
    # A compiler that the user named is never replaced.
    assert "GLIBC_2.34" in build(*OLD, env={"CC": "gcc"}, status=1).stderr

    # One that is only too new is.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/gcc").write_text(
        '#!/bin/sh\nexec /usr/bin/gcc -U__GNUC__ -D__GNUC__=99 "$@"\n'
    )
    (tmp_path / "bin/gcc").chmod(0o755)
    cell = cells_of(build(env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}))[0]
    assert set(record_of(cell)["toolchain"]) == {"gcc"}


def test_modern_cxx_runs_on_the_oldest_libstdcxx_of_the_platform(build, project, tmp_path):
    axes = ["--toolkit", "cpu", "--python", "3.12,3.13", "--provide", "always"]
    cells = cells_of(build(*axes, *OLD, "--test-command", CALL, project=write(project, SETUPTOOLS)))
    assert outcomes(cells, "answer.cpp") == ["compiled", "shared"]
    assert set(record_of(cells[0])["toolchain"]) == {"gcc", "python"}
    assert meets_manylinux_2_28(cells[0])
    module = unpack(cells[0], tmp_path / "wheel")
    # The rest of the runtime is still the system's, so it is the one that torch uses.
    assert "__cxa_throw@CXXABI" in output_of("nm", "-D", "--undefined-only", module)

    old = conda_prefix("libstdcxx-7", ["libstdcxx-ng=7.5", "libgcc-ng=7.5"]) / "lib"
    script = "import tiny; print(tiny.answer(), open('/proc/self/maps').read())"
    variables = {**os.environ, "LD_PRELOAD": f"{old}/libgcc_s.so.1 {old}/libstdc++.so.6"}
    text = output_of("python3.12", "-c", script, cwd=tmp_path / "wheel", env=variables)
    assert text.startswith(f"{MODERN_CXX_PRINTS}\n42 ")
    assert str(old) in text


def test_debians_python_with_a_provided_gcc(build, project, tmp_path):
    """Its headers and its flags name this machine's own folders."""
    subprocess.run(["uv", "venv", "-q", "-p", "/usr/bin/python3", tmp_path / "venv"], check=True)
    subprocess.run(["uv", "pip", "install", "-qp", tmp_path / "venv", "setuptools"], check=True)
    flags = ["--toolkit", "cpu", "--env", tmp_path / "venv", "--test-command", CALL, *OLD]
    write(project, SETUPTOOLS)
    assert meets_manylinux_2_28(cells_of(build(*flags, "--provide", "always"))[0])


def test_aarch64_with_device_code_through_cmake(build, tmp_path):
    axes = ["--python", "3.12", "--cpu-arch", "arm64", "--gpu-arch", "9.0"]
    (cell,) = cells_of(build(*axes, *OLD, project=ROOT / "examples/saxpy"))
    assert cell["wheel"].endswith("-cp312-cp312-manylinux_2_28_aarch64.whl")
    assert cell["warnings"] == []
    assert meets_manylinux_2_28(cell)
    assert "[12.0, 24.0, 36.0]" in log_of(cell)
    assert set(record_of(cell)["toolchain"]) == {"gcc", "python", "qemu"}
    assert outcomes([cell], "saxpy.cu") == ["compiled"]
    module = unpack(cell, tmp_path / "wheel")
    assert module.name == "_C.cpython-312-aarch64-linux-gnu.so"
    assert "AArch64" in output_of("readelf", "-h", module)
    assert "sm_90" in cuobjdump_targets(module)


def test_aarch64_through_setuptools(build, project):
    axes = ["--python", "3.12", "--toolkit", "cpu", "--cpu-arch", "aarch64", *OLD]
    command = (
        f"{CALL} && python -c 'import platform; print(platform.machine(), *platform.libc_ver())'"
    )
    (cell,) = cells_of(build(*axes, "--test-command", command, project=write(project, SETUPTOOLS)))
    assert meets_manylinux_2_28(cell)
    assert f"{MODERN_CXX_PRINTS}\naarch64 glibc 2.28\n" in log_of(cell)
    assert "cross-compiled" in build(*axes, "--provide", "never", status=1).stderr


def test_aarch64_with_cuda_12_and_the_driver(build, project):
    """There is no static runtime for it, so the shared one is bundled."""
    source = "#include <cuda.h>\nCUresult start() { return cuInit(0); }\n" + KERNEL
    link = "libraries += ['-L' + os.environ['CUDA_HOME'] + '/lib64/stubs', '-lcuda']"
    config = "toolkit = 'cu128'\ngpu-arch = '9.0'\ncpu-arch = 'aarch64'"
    make_project(project, config, before=link, files={"csrc/a.cu": source})
    (cell,) = cells_of(build(*OLD))
    assert "importing tiny with its stub" in log_of(cell)
    assert record_of(cell)["tools"]["cudart"].startswith("12.8.")
    (bundled,) = (name for name in members_of(cell) if "/libcuda" in name)
    assert "/libcudart" in bundled
