"""Toolkits and torch releases that the tables lack, and the indexes that they come from."""

import json
import os
import shutil
import subprocess
import zipfile

import pytest
from backend_lab import write_program
from dev_cache import dev_cache, install
from release_lab import serve, wheel
from tiny_project import CPU, KERNEL, cells_of, make_project, make_wheel, write
from toolchain_lab import log_of, record_of, share_store

NO_PIP = dict.fromkeys(["PIP_FIND_LINKS", "PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"])


def tables(tmp_path, text):
    write(tmp_path, {"tables.toml": text})
    return {"KERNELWHEEL_TABLES": "tables.toml"}


def torch_wheel(index, version, cuda=None, pythons=("312",), requires=()):
    files = {
        "torch/__init__.py": "class cuda:\n    is_available = staticmethod(bool)\n",
        "torch/version.py": f"cuda = {cuda!r}\n",
    }
    plain = make_wheel(index / "torch", "torch", version, files, requires)
    for python in pythons:
        tag = f"cp{python.rstrip('t')}-cp{python}-manylinux_2_28_{CPU}"
        with (
            zipfile.ZipFile(plain) as old,
            zipfile.ZipFile(str(plain).replace("py3-none-any", tag), "w") as new,
        ):
            for name in old.namelist():
                new.writestr(name, old.read(name).replace(b"py3-none-any", tag.encode()))
    plain.unlink()


def test_an_unknown_nvcc_tells_what_its_row_would(kernelwheel, build, project, tmp_path):
    folder = dev_cache() / "nvcc-13.5"
    wanted = "cuda-toolkit[nvcc,cudart,cccl]==13.5.*"
    install(wanted, folder, "uv", "pip", "install", "-q", "--target", folder, wanted)
    known = {"CUDA_HOME": folder / "nvidia/cu13"}
    unknown = {**known, **tables(tmp_path, 'forget = "cuda-13.5"')}
    make_project(project, "toolkit = 'cuda-13.5'", files={"csrc/k.cu": KERNEL})

    def plan(env, *flags, status=0):
        result = kernelwheel("plan", project, "--json", *flags, env=env, status=status)
        return json.loads(result.stdout) if status == 0 else result.stderr

    for flags in [[], ["--gpu-arch=all"], ["--gpu-arch=10.7f"]]:
        assert plan(unknown, *flags)["cells"] == plan(known, *flags)["cells"]
    assert "so the installed one was asked" in str(plan(unknown)["notes"])
    assert plan(unknown, "--gpu-arch=7.0", status=2) == plan(known, "--gpu-arch=7.0", status=2)
    assert "allow-unknown-toolkit" in plan({**unknown, "CUDA_HOME": None}, status=2)

    gcc = tmp_path / "bin/gcc-17"
    write_program(gcc, 'os.execvp("gcc", ["gcc", "-D__GNUC__=17", *words])')
    assert "accepts gcc up to 16" in build(env={**unknown, "CC": gcc}, status=1).stderr
    assert "+cu135-" in cells_of(build("--gpu-arch=10.7", env=unknown))[0]["wheel"]


def test_an_unknown_torch_is_asked_of_the_indexes(kernelwheel, build, project, tmp_path):
    pypi = tmp_path / "pypi"
    needs = ["nvidia-cuda-runtime==13.0.96"]
    torch_wheel(pypi, "2.90.0", "13.0", ["312", "313t"], needs)
    make_wheel(pypi / "nvidia-cuda-runtime", "nvidia-cuda-runtime", "13.0.96")
    make_wheel(pypi / "ninja", "ninja", "1")
    torch_wheel(tmp_path / "nightly/cpu", "2.91.0.dev20270101+cpu")
    torch_wheel(tmp_path / "test/cpu", "2.91.0rc1+cpu")
    make_project(project)
    with serve(tmp_path) as (url, _):
        keys = {"index": "whl", "test-index": "test", "nightly-index": "nightly"}
        rows = "".join(f'{key} = "{url}/{name}/{{toolkit}}"\n' for key, name in keys.items())
        env = {**NO_PIP, **tables(tmp_path, rows), "UV_CACHE_DIR": tmp_path / "uv"}

        def plan(*flags, status=0):
            flags = (f"--pip-index={url}/pypi", *flags)
            result = kernelwheel("plan", project, *flags, env=env, status=status)
            return result.stdout + result.stderr

        told = plan("--torch=2.90", "--cuda=13.0")
        assert "Python 3.12, 3.13t, is built for CUDA 13.0, and brings nvidia-cuda-runtime" in told
        assert "using that for CUDA 13.0" in plan("--torch=2.90", "--cuda=13.2")
        assert "no Python 3.13 build" in plan(
            "--torch=2.90", "--cuda=13.0", "--python=3.13", status=2
        )
        assert "no CUDA 12.8 build" in plan("--torch=2.90", "--cuda=12.8", status=2)
        assert "set torch-index" in plan("--torch=2.92", status=2)
        assert f"{url}/test/cpu" in plan("--torch=2.91.0rc1", "--json")
        flags = (f"--pip-index={url}/pypi", "--torch=2.91.0.dev20270101")
        (cell,) = cells_of(build(*flags, env=env))
    assert record_of(cell)["packages"]["torch"] == "2.91.0.dev20270101+cpu"


@pytest.mark.parametrize(("torch", "warns"), [("2.14", False), ("2.16", True), ("2.90", True)])
def test_check_knows_which_torch_brings_curand(kernelwheel, tmp_path, torch, warns):
    link = ["cc", "-xc", "-", "-shared", "-fPIC", "-o"]
    for source, *flags in [
        ("int f(){return 0;}", "libcurand.so", "-Wl,-soname,libcurand.so.10"),
        ("int f(); int g(){return f();}", "libk.so", "-L.", "-lcurand"),
    ]:
        subprocess.run([*link, *flags], input=source, text=True, cwd=tmp_path, check=True)
    files = {"demo/libk.so": (tmp_path / "libk.so").read_bytes()}
    made = wheel(tmp_path / "dist", "1.0", fields=f"Requires-Dist: torch=={torch}.*\n", files=files)
    assert ("[library-undeclared]" in kernelwheel("check", made, status=None).stdout) == warns


def test_rows_from_a_file(kernelwheel, project, tmp_path):
    make_project(project, "toolkit = 'cuda-15.0'\ntorch = '3.0'\ngpu-arch = 'X900'")
    rows = """
        [[toolkit]]
        names = "cuda-15.0"
        archs = "14.0"
        [[release]]
        versions = "3.0.0"
        python = "3.12"
        toolkits = "cu150"
        pypi = { x86_64 = "cu150", aarch64 = "cu150" }
        [[gpu]]
        arch = "14.0"
        names = ["X900"]
    """

    def plan(text, status=0):
        return kernelwheel("plan", project, env=tables(tmp_path, text), status=status)

    assert f"cp312-torch3.0.0-cu150-{CPU}" in plan(rows).stdout
    assert "tables.toml:4" in plan(rows.replace("archs", "arcs"), status=2).stderr
    assert "tables.toml" in plan(rows.replace('"3.12"', '"new"'), status=2).stderr


def test_the_gcc_that_is_provided_suits_torch_too(build, project, tmp_path):
    """micromamba and nvcc 12.8 are stand-ins."""
    write_program(tmp_path / "bin/micromamba", "sys.exit(' '.join(words))")
    write_program(tmp_path / "cuda/bin/nvcc", "print('release 12.8, V12.8.93')")
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "CUDA_HOME": tmp_path / "cuda"}
    make_project(project, "toolkit = 'cu128'\nplatform = 'manylinux_2_28'")
    for torch, wanted in [("2.11.0", " <14"), ("2.10.0", " <15")]:
        build("--torch", torch, env=env, status=1)
        assert wanted in (tmp_path / "cache/toolchains/gcc.log").read_text()


def test_a_glibc_that_nvcc_refuses_is_found_before_the_build(build, project, tmp_path):
    """From 2.41, glibc declares such functions otherwise than CUDA 12 does."""
    share_store(tmp_path)
    write(tmp_path, {"clash.h": "#ifdef __CUDACC__\n#error cospi clashes\n#endif\n"})
    gcc = [shutil.which("gcc"), "-include", f"{tmp_path}/clash.h"]
    write_program(tmp_path / "bin/gcc", f"os.execv({gcc[0]!r}, {gcc} + words)")
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    make_project(project, "toolkit = 'cu130'\ngpu-arch = '9.0'", files={"csrc/k.cu": KERNEL})
    errors = build("--provide=never", env=env, status=1).stderr
    assert "CUDA 13.0 cannot compile two lines with gcc" in errors
    assert "cospi clashes" in errors
    assert list(record_of(cells_of(build(env=env))[0])["toolchain"]) == ["gcc"]


@pytest.mark.parametrize("missing", [404, 403])
def test_pips_extra_index_means_what_it_does_to_pip(build, project, tmp_path, missing):
    make_wheel(tmp_path / "extra/tool", "tool", "1")
    make_wheel(tmp_path / "main/tool", "tool", "2")
    make_wheel(tmp_path / "main/other", "other", "1")
    make_project(project, requires=["tool", "other"])
    with serve(tmp_path, missing=missing) as (url, _):
        env = {**NO_PIP, "PIP_INDEX_URL": f"{url}/main", "PIP_EXTRA_INDEX_URL": f"{url}/extra"}
        (cell,) = cells_of(build(env={**env, "UV_CACHE_DIR": tmp_path / "uv"}))
    assert record_of(cell)["packages"] == {"tool": "2", "other": "1"}


def test_a_projects_tool_uv_does_not_change_the_cells_torch(kernelwheel, project, tmp_path):
    for version in ["2.10.0", "2.11.0"]:
        torch_wheel(tmp_path / "index", version)
    make_wheel(tmp_path / "index/ninja", "ninja", "1")
    make_project(project, "torch = '2.11'")
    with open(project / "pyproject.toml", "a") as file:
        file.write('[tool.uv]\noverride-dependencies = ["torch==2.10.0"]\n')
    with serve(tmp_path / "index") as (url, _):
        flags = ["--json", "--torch-index", url, "--pip-index", url]
        env = {**NO_PIP, "UV_CACHE_DIR": tmp_path / "uv"}
        (cell,) = cells_of(kernelwheel("build", *flags, cwd=project, env=env))
    assert record_of(cell)["packages"]["torch"] == "2.11.0", log_of(cell)
