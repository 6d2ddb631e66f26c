"""The usual backends, with the real scikit-build-core, setuptools and torch."""

import json
import re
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


def test_the_example_with_scikit_build_core(build):
    cells = cells_of(build("--python", "3.12,3.13", project=ROOT / "examples/saxpy"))
    assert outcomes(cells, "saxpy.cu") == ["compiled", "shared"]
    assert "[12.0, 24.0, 36.0]" in Path(cells[1]["log"]).read_text()
    assert [cell["warnings"] for cell in cells] == [[], []]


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
