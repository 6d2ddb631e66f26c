"""Builds a project of many files for one Python and for four, and tells what was shared.

exllamav2's wheel holds its sources, to compile at import. Here they get a minimal setup.py. Both
builds start from an empty compile cache.
"""

import argparse
import json
import os
import resource
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from dev_cache import dev_cache
from sdists import build_matrix, compiles_by_source, device_passes, download_sdist

WHEEL = "exllamav2-0.3.2-py3-none-any.whl"
SETUP = """from pathlib import Path
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

sources = sorted(str(p) for p in Path("csrc").rglob("*") if p.suffix in (".cu", ".cpp"))
flags = {"cxx": ["-Ofast"], "nvcc": ["-lineinfo", "-O3"]}
extension = CUDAExtension("exllamav2_ext", sources, extra_compile_args=flags, libraries=["cublas"])
setup(
    name="exllamav2_ext",
    version="0.3.2",
    packages=[],
    ext_modules=[extension],
    cmdclass={"build_ext": BuildExtension},
)
"""


def make_project(work: Path) -> Path:
    with zipfile.ZipFile(download_sdist(WHEEL)) as wheel:
        wheel.extractall(work / "wheel")
    project = work / "project"
    shutil.copytree(work / "wheel/exllamav2/exllamav2_ext", project / "csrc")
    (project / "setup.py").write_text(SETUP)
    return project


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(project: Path, work: Path, pythons: list[str]) -> tuple[float, list[dict[str, Any]]]:
    before = cpu_seconds()
    folders: list[str | Path] = ["--cache-dir", work / "cache", "--out", work / "out"]
    cells = build_matrix(project, pythons, *folders, "--profile")
    return cpu_seconds() - before, cells


def report_sharing(cells: list[dict[str, Any]]) -> None:
    compiles = compiles_by_source(cells)
    reasons = {}
    for cell in cells:
        record = json.loads(Path(cell["wheel"]).with_name("build-record.json").read_text())
        for unit in record["compiles"]:
            reasons[unit["source"]] = unit.get("reason", "")
    repeated = sorted(source for source, count in compiles.items() if count > 1)
    print(f"{len(compiles) - len(repeated)} of {len(compiles)} files were compiled once")
    for source in repeated:
        print(f"  {source}, {compiles[source]} times: {reasons[source]}")
    cuda = sum(source.endswith(".cu") for source in compiles)
    print(f"{device_passes(cells)} device passes for {cuda} CUDA files")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pythons", default="3.10,3.11,3.13,3.12")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and keep it")
    options = parser.parse_args()
    pythons = options.pythons.split(",")
    os.environ["TORCH_CUDA_ARCH_LIST"] = "9.0"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory(dir=dev_cache()) as folder:
        work = options.keep or Path(folder)
        project = make_project(work)
        all_seconds, cells = build(project, work / "all", pythons)
        report_sharing(cells)
        print(f"{len(pythons)} Pythons: {all_seconds:.0f} s of CPU time", flush=True)
        one_seconds, _ = build(project, work / "one", pythons[:1])
    print(f"One Python: {one_seconds:.0f} s; the ratio is {all_seconds / one_seconds:.2f}")


if __name__ == "__main__":
    main()
