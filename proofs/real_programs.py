"""Builds generated programs for several Pythons, and holds each against a plain compile.

A program is right if it returns the same value, and has the same PTX, as when its backend runs
without kernelwheel.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from dev_cache import conda_prefix, dev_cache, install
from program_parts import LIBRARY
from programs import generate
from sdists import BINARY

PYPROJECT = """[build-system]
requires = []
build-backend = "programs_backend"
backend-path = ["."]
[project]
name = "programs"
version = "1"
"""
CALL = """import ctypes, pathlib, sys
for path in sorted(pathlib.Path(sys.argv[1]).glob("*.so")):
    function = ctypes.PyDLL(str(path))["value_" + path.stem[1:]]
    function.restype = ctypes.c_long
    print(path.stem, function())
"""


@dataclass
class Outcome:
    # Such as "p12 under cp313t: its value".
    differences: list[str] = field(default_factory=list)
    # Of compiles: "compiled", "shared", "uncached", and "device code shared".
    counts: Counter[str] = field(default_factory=Counter)


def default_pythons() -> list[str]:
    free_threaded = conda_prefix("python-3.13t", ["python=3.13", "python-freethreading"])
    return ["python3.10", "python3.13", str(free_threaded / "bin/python3")]


def default_pybind11() -> Path:
    folder = dev_cache() / "pybind11-3.0.1"
    pip = ["uv", "pip", "install", "-q", "--python", sys.executable, "--target"]
    install("pybind11", folder, *pip, folder, "pybind11==3.0.1")
    return folder / "pybind11/include/pybind11"


def make_environment(python: str, folder: Path, pybind11: Path) -> Path:
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    include = next(folder.glob("lib/python*/site-packages")) / "include"
    shutil.copytree(pybind11, include / "pybind11")
    (include / "lib").mkdir()
    for name, text in LIBRARY.items():
        (include / "lib" / name).write_text(text)
    return folder / "bin/python"


def make_project(folder: Path, seeds: range) -> None:
    (folder / "src").mkdir(parents=True)
    (folder / "pyproject.toml").write_text(PYPROJECT)
    # A few seeds may draw no CUDA program.
    (folder / "kernelwheel.toml").write_text('check.ignore = ["gpu-code-missing"]\n')
    shutil.copy(Path(__file__).with_name("programs_backend.py"), folder)
    for name, text in map(generate, seeds):
        (folder / "src" / name).write_text(text)


def device_code(library: Path) -> list[bytes]:
    """Its definitions, without the names that nvcc makes up from the path and from their order."""
    ptx = b"".join(re.findall(rb"\.version \d[^\0]*", library.read_bytes()))
    ptx = re.sub(rb"\d+(_GLOBAL__N_|_INTERNAL)\w+?_cu_\w+|\$L__BB\d+", b"", ptx)
    return sorted(
        part.strip() for part in re.split(rb"\n(?=\.visible|\.entry|\.global|\.const)", ptx)
    )


def observe(python: Path, wheel: Path, folder: Path) -> dict[tuple[str, str], object]:
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    output = subprocess.check_output([python, "-c", CALL, folder / "programs"], text=True)
    seen: dict[tuple[str, str], object] = {}
    for name, value in map(str.split, output.splitlines()):
        seen[name, "its value"] = value
        seen[name, "its device code"] = device_code(folder / "programs" / f"{name}.so")
    return seen


def build_plainly(python: Path, project: Path, folder: Path) -> Path:
    shutil.copytree(project, folder)
    toolkit = os.environ.get("CUDA_HOME") or Path(shutil.which("nvcc") or "").resolve().parents[1]
    hook = "import programs_backend; programs_backend.build_wheel('.')"
    variables = {**os.environ, "CUDA_HOME": str(toolkit)}
    subprocess.run([python, "-c", hook], cwd=folder, env=variables, check=True)
    return next(folder.glob("*.whl"))


def compare(seeds: range, pythons: list[Path], work: Path, binary: Path, *flags: str) -> Outcome:
    project = work / "project"
    make_project(project, seeds)
    command: list[str | Path] = [binary, "build", project, "--json", "--no-repair", *flags]
    command += [
        "--cuda=13.0",
        "--gpu-arch=8.0+PTX",
        "--cache-dir",
        work / "cache",
        "--out",
        work / "out",
    ]
    command += [f"--env={python}" for python in pythons]
    built = subprocess.run(command, capture_output=True, text=True)
    if built.returncode != 0:
        raise SystemExit(built.stderr)
    cells = json.loads(built.stdout)["cells"]
    tag = "import sys; print(f'cp3{sys.version_info.minor}{sys.abiflags}')"
    outcome = Outcome()
    for python in pythons:
        name = subprocess.check_output([python, "-c", tag], text=True).strip()
        (wheel,) = (Path(cell["wheel"]) for cell in cells if cell["name"].startswith(f"{name}-"))
        ours = observe(python, wheel, work / f"ours-{name}")
        plain_wheel = build_plainly(python, project, work / f"plain-{name}")
        plain = observe(python, plain_wheel, work / f"plain-{name}")
        if len(plain) != 2 * len(seeds):
            raise SystemExit(f"{plain_wheel} lacks programs")
        outcome.differences += [
            f"{key[0]} under {name}: {key[1]}" for key in plain if ours.get(key) != plain[key]
        ]
        for unit in json.loads(wheel.with_name("build-record.json").read_text())["compiles"]:
            outcome.counts[unit["outcome"]] += 1
            outcome.counts["device code shared"] += "code was shared" in unit.get("reason", "")
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--batch", type=int, default=200, help="programs in one project")
    parser.add_argument("--pythons", nargs="+", help="interpreters")
    parser.add_argument("--pybind11", type=Path, help="the folder of its headers")
    parser.add_argument("--binary", type=Path, default=BINARY, help="another kernelwheel")
    parser.add_argument("--verify-cache", action="store_true")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and keep it")
    options = parser.parse_args()
    flags = ["--verify-cache"] * options.verify_cache
    total, end = Outcome(), options.first + options.count
    with tempfile.TemporaryDirectory() as folder:
        work = options.keep or Path(folder)
        pythons = [
            make_environment(python, work / f"env{at}", options.pybind11 or default_pybind11())
            for at, python in enumerate(options.pythons or default_pythons())
        ]
        for first in range(options.first, end, options.batch):
            seeds = range(first, min(first + options.batch, end))
            outcome = compare(seeds, pythons, work / f"from{first}", options.binary, *flags)
            total.differences += outcome.differences
            total.counts += outcome.counts
            print(
                *outcome.differences,
                f"Up to seed {seeds[-1]}: {dict(total.counts)}",
                sep="\n",
                flush=True,
            )
            if not options.keep:
                shutil.rmtree(work / f"from{first}")
    print(f"{len(total.differences)} differences in {options.count} programs")
    sys.exit(bool(total.differences))


if __name__ == "__main__":
    main()
