"""`check --env` and `doctor`, on an environment whose torch is a few lines of C++."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
from check_judges import pack_wheel
from check_lab import SUFFIX, TAG, Report, check_fixture, library  # noqa: F401

TORCH = """
#include <string>
namespace c10 { void warn(const std::string&) {} }
namespace at { void empty(long) {} }
"""
USER = """
#include <string>
namespace c10 { void warn(const std::string&); }
namespace at { void empty(SIZE); }
extern "C" void* PyLong_FromLong(long);
extern "C" void* PyInit__C() { c10::warn(""); at::empty(1); return PyLong_FromLong(0); }
"""
CXX = {"compiler": "g++", "language": "c++"}
IMPORT = """
import ctypes, sys
ctypes.CDLL(sys.argv[1] + "/torch/lib/libtorch_global_deps.so", ctypes.RTLD_GLOBAL)
ctypes.CDLL(sys.argv[1] + "/torch/lib/libtorch_python.so")
ctypes.CDLL(sys.argv[2])
"""


class Environment:
    def __init__(self, folder):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        self.python = folder / "bin/python"
        (self.site,) = folder.glob("lib/python*/site-packages")
        self.cudart = library(self.site / "nvidia/cu13/lib/libcudart.so.13")
        self.blas = library(self.site / "nvidia/cu13/lib/libtest_blas.so.13")
        folder = self.site / "torch/lib"
        self.c10 = library(folder / "libc10.so", TORCH, **CXX)
        run_path = "-Wl,--disable-new-dtags,-rpath,$ORIGIN:$ORIGIN/../../nvidia/cu13/lib"
        library(folder / "libtorch_global_deps.so", "", self.cudart, self.blas, run_path)
        library(folder / "libtorch_python.so", "", self.c10, run_path)
        (self.site / "torch/version.py").write_text("cuda: Optional[str] = '13.0'\n")
        (self.site / "torch/__init__.py").write_text("raise SystemExit('torch is not imported')")
        self.install("torch", "2.11.0", "Requires-Dist: nvidia-cuda-runtime==13.0.96\n")
        self.runtime = self.install("nvidia_cuda_runtime", "13.0.96")

    def install(self, name, version, more=""):
        info = self.site / f"{name}-{version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n{more}")
        return info

    def loader_says(self, wheel):
        with zipfile.ZipFile(wheel) as archive:
            module = archive.extract(f"demo/_C{SUFFIX}", self.site)
        command = [self.python, "-c", IMPORT, self.site, module]
        result = subprocess.run(command, capture_output=True, text=True)
        assert (result.returncode == 0) == (result.stderr == "")
        return result.stderr


@pytest.fixture
def env(tmp_path):
    return Environment(tmp_path / "env")


@pytest.fixture
def extension(env, tmp_path):
    def build(*flags, source=USER, requires=("torch==2.11.*",), tag=TAG):
        path = library(tmp_path / "_C.so", source, env.c10, "-DSIZE=long", "-w", *flags, **CXX)
        return pack_wheel(tmp_path, {f"demo/_C{SUFFIX}": path}, tag=tag, requires=requires)

    return build


def test_a_wheel_that_loads(check, env, extension):
    wheel = extension(env.cudart)
    assert env.loader_says(wheel) == ""
    assert check(wheel, "--env", env.python, "--strict")["ok"]


def test_another_torch_is_a_warning_and_then_its_symbols_demangled(check, env, extension):
    wheel = extension("-DSIZE=int", requires=["torch"])
    assert "undefined symbol: _ZN2at5emptyEi" in env.loader_says(wheel)
    assert check(wheel).found("torch-unpinned", "warning")
    message = check(wheel, "--env", env.python).found("symbol-undefined", "error")["message"]
    assert message.endswith("another torch than 2.11.0: nothing defines at::empty(int)")


@pytest.mark.parametrize("old", ["wheel", "torch"])
def test_the_string_abi_is_named_and_not_listed(check, env, extension, old):
    flag = "-D_GLIBCXX_USE_CXX11_ABI=0"
    if old == "torch":
        library(env.c10, TORCH, flag, **CXX)
    wheel = extension(flag) if old == "wheel" else extension()
    assert "undefined symbol" in env.loader_says(wheel)
    report = check(wheel, "--env", env.python)
    assert report.codes() == {"cxx-abi-mismatch"}
    assert report.found("cxx-abi-mismatch")["hint"].endswith("=1" if old == "wheel" else "=0")
    assert check(wheel)["ok"] == (old == "torch")


def test_another_cuda_major(check, env, extension, tmp_path):
    wheel = extension(library(tmp_path / "libcudart.so.11.0"))
    assert "libcudart.so.11.0" in env.loader_says(wheel)
    report = check(wheel, "--env", env.python)
    assert report.codes() == {"env-cuda-mismatch"}
    assert "CUDA 13's libcudart.so.13" in report.found("env-cuda-mismatch")["message"]


def test_an_absent_driver_excuses_only_its_own_symbols(check, env, extension, tmp_path):
    driver = library(tmp_path / "libcuda.so.1")
    source = 'extern "C" { void cuInit(), NAME(); void f() { cuInit(); NAME(); } }'
    assert check(extension(driver, "-DNAME=cuInit", source=source), "--env", env.python)["ok"]
    for name in ["forgotten", "PyNo_SuchFunction"]:
        report = check(extension(driver, f"-DNAME={name}", source=source), "--env", env.python)
        assert report.found("symbol-undefined")["message"].endswith(f"nothing defines {name}")


def test_an_environment_that_does_not_suit_the_wheel(check, env, extension, tmp_path):
    def codes(*flags, **packing):
        return check(extension(*flags, **packing), "--env", env.python).codes()

    assert codes(requires=["torch==2.10.0"]) == {"env-torch-mismatch"}
    assert "env-python-mismatch" in codes(tag="cp38-cp38-linux_x86_64")
    assert codes(library(tmp_path / "libtvm_ffi.so")) == {"env-library-missing"}


def test_a_library_in_another_package_is_confirmed_by_the_environment(check, env, extension):
    theirs = library(env.site / "other/lib/libother.so")
    flags = [theirs, "-Wl,-rpath,$ORIGIN/../other/lib"]
    wheel = extension(*flags, requires=["torch==2.11.0", "other"])
    assert env.loader_says(wheel) == ""
    assert check(wheel).found("library-missing", "warning")
    assert not check(wheel, "--env", env.python).codes()


@pytest.fixture
def doctor(kernelwheel, tmp_path):
    """Runs `doctor` with these programs, each a fixed answer, first on PATH."""

    def run(*arguments, programs=None, **variables):
        for name, answer in (programs or {}).items():
            script = tmp_path / "bin" / name
            script.parent.mkdir(exist_ok=True)
            script.write_text(f"#!/bin/sh\ncat <<'END'\n{answer}\nEND\n")
            script.chmod(0o755)
        path = f"{tmp_path / 'bin'}:{os.path.dirname(sys.executable)}:/usr/bin:/bin"
        variables = {"PATH": path, "HOME": tmp_path, "PYENV_ROOT": None, **variables}
        result = kernelwheel("doctor", "--json", *arguments, env=variables, status=None)
        report = Report(json.loads(result.stdout))
        assert result.returncode == (0 if report["ok"] else 1)
        return report

    return run


def test_doctor_shows_what_is_installed(doctor, kernelwheel):
    report = doctor(programs={"podman": "podman version 4.3.1"})
    versions = {
        key: {item["name"]: item["version"] for item in report[key]}
        for key in ["toolkits", "compilers", "pythons", "container_engines"]
    }

    def printed(*command):
        return subprocess.check_output(command, text=True)

    assert f", V{versions['toolkits']['CUDA']}\n" in printed("nvcc", "--version")
    assert printed("hipconfig", "--version").split("-")[0] == versions["toolkits"]["ROCm"]
    gcc = printed("g++", "-dumpfullversion").strip()
    assert gcc in [compiler["version"] for compiler in report["compilers"]]
    assert versions["pythons"][TAG.split("-")[0]] == sys.version.split()[0]
    assert versions["container_engines"]["podman"] == "4.3.1"
    assert report["ok"]
    assert versions["toolkits"]["CUDA"] in kernelwheel("doctor").stdout


def test_doctor_tells_what_does_not_fit(doctor):
    newer = "#define __GNUC__ 99\n#define __GNUC_MINOR__ 1\n#define __GNUC_PATCHLEVEL__ 0"
    programs = {"nvidia-smi": "Tesla V100, 7.0, 535.104.05", "future-gcc": newer}
    report = doctor(programs=programs, NVCC_CCBIN="future-gcc")
    assert report["gpus"] == [{"name": "Tesla V100", "arch": "7.0"}]
    assert report["driver"] == "535.104.05"
    assert report.codes() == {"host-compiler-unfit", "driver-too-old", "gpu-not-served"}
    assert "would do" in report.found("host-compiler-unfit", "error")["hint"]
    assert doctor(CUDA_HOME="/nowhere").found("toolkit-broken", "error")


def test_doctor_reads_a_torch_that_cannot_be_imported(doctor, env):
    report = doctor("--env", env.python)
    assert not report.codes()
    assert (report["torch"]["version"], report["torch"]["toolkit"]) == ("2.11.0", "cuda-13.0")
    assert doctor("--env", sys.executable).found("torch-missing", "error")

    env.blas.unlink()
    env.runtime.rename(env.site / "moved")
    env.install("nvidia_cuda_runtime", "13.1.0")
    env.install("nvidia_cublas_cu12", "12.9.0")
    report = doctor("--env", env.python)
    messages = " ".join(finding["message"] for finding in report["findings"])
    assert all(part in messages for part in ["==13.0.96", "libtest_blas.so.13"]), messages
    assert "mixed" not in messages, "no file of the other toolkit's package collides"
    assert report.codes() == {"torch-install-broken"}


def test_doctor_finds_conflicting_copies(doctor, env, tmp_path):
    stray = library(tmp_path / "stray/libcudart.so.13")
    bundled = library(env.site / "other.libs/libcudart-0123abcd.so.12")
    report = doctor("--env", env.python, LD_LIBRARY_PATH=stray.parent)
    finding = report.found("gpu-library-conflict", "warning")
    assert finding["member"] == str(env.cudart)
    assert str(stray) in finding["message"] and str(bundled) in finding["message"]

    (env.site / "torch/version.py").write_text("cuda = '11.8'\n")
    assert doctor("--env", env.python).found("toolkit-torch-mismatch", "warning")
