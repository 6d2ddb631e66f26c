"""The usual backends, with the real scikit-build-core, setuptools and torch."""

import json
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

from conftest import ROOT
from tiny_project import MODULE, cells_of, members_of, write


def outcomes(cells, source):
    records = [
        json.loads(Path(cell["log"]).with_name("build-record.json").read_text()) for cell in cells
    ]
    return sorted(
        unit["outcome"]
        for record in records
        for unit in record["compiles"]
        if unit["source"].endswith(source)
    )


def test_the_example_with_scikit_build_core(build, project, tmp_path):
    first = shutil.copytree(ROOT / "examples/saxpy", tmp_path / "some/where")
    cells = cells_of(build("--python", "3.12,3.13", project=first))
    assert outcomes(cells, "saxpy.cu") == ["compiled", "shared"]
    assert "[12.0, 24.0, 36.0]" in Path(cells[1]["log"]).read_text()
    assert [cell["warnings"] for cell in cells] == [[], []]

    # In another folder and from nothing, the very same bytes.
    shutil.copytree(ROOT / "examples/saxpy", project)
    (again,) = cells_of(build("--python", "3.13", "--cache-dir", "other", "--out", "again"))
    assert again["compiles"]["shared"] == 0
    assert Path(again["wheel"]).read_bytes() == Path(cells[1]["wheel"]).read_bytes()


def test_only_the_finished_wheel_is_compressed(build, project):
    setup = """import zipfile, setuptools
with zipfile.ZipFile("tiny/own.zip", "w", zipfile.ZIP_DEFLATED) as own:
    own.writestr("zeros", bytes(100_000))
module = setuptools.Extension("tiny._C", ["module.c"])
setuptools.setup(name="tiny", packages=["tiny"], package_data={"": ["*.zip"]}, ext_modules=[module])
"""
    answer = "int answer(void) { return 42; }"
    write(project, {"setup.py": setup, "tiny/__init__.py": "", "module.c": MODULE + answer})
    (cell,) = cells_of(build("--python=3.12", "--toolkit=cpu"))
    with zipfile.ZipFile(cell["wheel"]) as wheel:
        assert {member.compress_type for member in wheel.infolist()} == {zipfile.ZIP_DEFLATED}
        assert wheel.getinfo("tiny/own.zip").file_size < 1000


def test_the_environment_matrix_example(build, kernelwheel):
    example = ROOT / "examples/env-matrix"
    planned = cells_of(kernelwheel("plan", example, "--json"))
    assert {cell["torch"]: cell["torch_index"] for cell in planned} == {
        "2.10.0": "https://download.pytorch.org/whl/cu130",
        "2.11.0": None,
    }

    flags = ["--torch", "2.11.0", "--python", "3.12,3.13", "--provide", "never"]
    cells = cells_of(build(*flags, project=example))
    for source in ("kernel.cu", "operator.cpp"):
        assert outcomes(cells, source) == ["compiled", "shared"]
    for cell in cells:
        assert cell["wheel"].endswith("-manylinux_2_35_x86_64.whl")
        assert cell["warnings"] == []
        assert not any("libtorch" in name or "libcudart" in name for name in members_of(cell))
        assert "swiglu matches torch 2.11.0" in Path(cell["log"]).read_text()
        info = Path(cell["log"]).with_name("build-info.txt").read_text().splitlines()
        assert {"torch=2.11.0", "torch_cuda=13.0", "SWIGLU_FAST_MATH=1"} <= set(info)
    assert {cell["status"] for cell in cells_of(build(*flags, project=example))} == {"up-to-date"}


def test_torchs_cpp_extension(build, project, tmp_path):
    files = {
        "setup.py": """
            from setuptools import setup
            from torch.utils.cpp_extension import BuildExtension, CUDAExtension
            extension = CUDAExtension("tiny._C", ["module.cpp", "kernel.cu"])
            setup(name="tiny", version="1.0", packages=["tiny"], ext_modules=[extension],
                  install_requires=["torch"], cmdclass={"build_ext": BuildExtension})
        """,
        "module.cpp": MODULE,
        "kernel.cu": """
            #include <c10/util/Exception.h>
            __global__ void fill(int* out) { *out = 1; }
            int* target = nullptr;
            int answer() {
              TORCH_CHECK(target == nullptr, "links against libc10");
              if (target) fill<<<1, 1>>>(target);
              return 42;
            }
        """,
        "tiny/__init__.py": "from ._C import answer",
    }
    # Without `import torch` first, only the run path can lead to torch's libraries.
    test = ["--test-command", "python -c 'import tiny; assert tiny.answer() == 42'"]
    axes = ["--python", "3.12,3.13", "--torch", "2.11.0", "--cuda", "13.0", "--gpu-arch", "9.0"]
    cells = cells_of(build(*axes, *test, project=write(project, files)))
    assert outcomes(cells, "kernel.cu") == ["compiled", "shared"]
    assert "/tiny-1.0+cu130torch2.11-cp312-" in cells[0]["wheel"]

    (library,) = (name for name in members_of(cells[0]) if ".so" in name)
    with zipfile.ZipFile(cells[0]["wheel"]) as archive:
        dynamic = subprocess.check_output(
            ["readelf", "-d", archive.extract(library, tmp_path)], text=True
        )
    run_path = re.search(r"path: \[(.*)\]", dynamic)[1].split(":")
    assert {"$ORIGIN/../torch/lib", "$ORIGIN/../nvidia/cu13/lib"} <= set(run_path)
    assert all(entry.startswith("$ORIGIN/") for entry in run_path)
