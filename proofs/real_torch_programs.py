"""Builds generated programs for three versions of a library, and compares plain compiles.

A program is right if it has the PTX that nvcc gives it alone, under that version.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sdists import BINARY
from torch_programs import VERSIONS, generate, library

# As torch does, it adds defines and changes the standard.
BUILD = """
import glob, os, subprocess, sys, sysconfig, zipfile, torch
from concurrent.futures import ThreadPoolExecutor
def flags(source):
    old = torch.__version__ < "2.12"
    lines = ["-lineinfo"] * (int(source[5:-3]) % 2)
    mode = ["-std=c++17", "-DTORCH_OLD"] if old else ["-std=c++20"]
    include = "-I" + torch.__path__[0] + "/include"
    return ["nvcc", "-arch=compute_80", "--no-compress", "-w", include, *lines, *mode, source]
def each(work):
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda s: subprocess.run(flags(s) + work(s), check=True), sources))
sources = sorted(glob.glob("src/p*.cu"))
if sys.argv[1] == "plain":
    sys.exit(each(lambda source: ["-ptx", "-o", f"{sys.argv[2]}/{source[4:]}.ptx"]))
each(lambda source: ["-Xcompiler=-fPIC", "-c", "-o", source + ".o"])
home = os.environ["CUDA_HOME"]
runtime = [f"-L{home}/lib64", f"-L{home}/lib", "-lcudart_static"]
subprocess.run(["g++", "-shared", *(s + ".o" for s in sources), *runtime, "-oall.so"], check=True)
tag = "cp3{0}-cp3{0}-linux_{1}".format(sys.version_info.minor, os.uname().machine)
with zipfile.ZipFile(f"{sys.argv[1]}/programs-1-{tag}.whl", "w") as wheel:
    wheel.write("all.so", "programs/liball.so")
    info = "programs-1.dist-info"
    wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: programs\\nVersion: 1\\n")
    wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\\nRoot-Is-Purelib: false\\nTag: {tag}\\n")
"""


def make_environment(folder: Path, version: str) -> Path:
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    site = next(folder.glob("lib/python*/site-packages"))
    module = f"__version__ = '{version}'\nclass cuda:\n    is_available = staticmethod(bool)\n"
    files = {
        **library(version),
        "torch/__init__.py": module,
        "torch/version.py": f"__version__ = '{version}'\ncuda = '13.0'\n",
        f"torch-{version}.dist-info/METADATA": f"Name: torch\nVersion: {version}\n",
    }
    for name, text in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    return folder / "bin/python"


def make_project(folder: Path, seeds: Sequence[int]) -> None:
    (folder / "src").mkdir(parents=True)
    (folder / "build.py").write_text(BUILD)
    (folder / "pyproject.toml").write_text("[build-system]\nrequires = []\n")
    (folder / "kernelwheel.toml").write_text(
        'build-command = "python build.py {out}"\ntoolkit = "cu130"\ngpu-arch = "8.0+PTX"\n'
        f"torch = {VERSIONS}\ntest-import = []\n"
    )
    for seed in seeds:
        (folder / f"src/p{seed}.cu").write_text(generate(seed))


def meaning(ptx: bytes) -> list[bytes]:
    """Its words, without comments, line numbers and the names that nvcc makes up from the path."""
    ptx = re.sub(rb"//.*|\.(loc|file)\s.*", b"", ptx).partition(b".section")[0]
    # Each is a mangled name, which begins with its length.
    for length, start in set(re.findall(rb"N(\d+)(_GLOBAL__N_|_INTERNAL)", ptx)):
        ptx = re.sub(rb"%b%b\w{%d}" % (length, start, int(length) - len(start)), b"", ptx)
    return ptx.split()


def programs_in(wheel: str) -> dict[int, list[bytes]]:
    with zipfile.ZipFile(wheel) as archive:
        texts = re.findall(rb"\.version \d[^\0]*", archive.read("programs/liball.so"))
    return {int(re.findall(rb"k_(\d+)", text)[0]): meaning(text) for text in texts}


def compare(
    seeds: Sequence[int], pythons: list[Path], work: Path
) -> tuple[list[str], Counter[str]]:
    """The differences, and how many compiles took another version's device code."""
    project = work / "project"
    make_project(project, seeds)
    command: list[str | Path] = [BINARY, "build", project, "--json", "--out", work / "out"]
    command += ["--cache-dir", work / "cache", *(f"--env={python}" for python in pythons)]
    variables = {**os.environ, "KERNELWHEEL_ALWAYS_WITNESS": "1"}
    built = subprocess.run(command, env=variables, capture_output=True, text=True)
    if built.returncode != 0:
        raise SystemExit(built.stderr)
    differences: list[str] = []
    counts: Counter[str] = Counter()
    for python, cell in zip(pythons, json.loads(built.stdout)["cells"], strict=True):
        plain = work / f"plain-{cell['name']}"
        plain.mkdir()
        subprocess.run([python, "build.py", "plain", plain], cwd=project, check=True)
        ours = programs_in(cell["wheel"])
        for seed in seeds:
            if ours[seed] != meaning((plain / f"p{seed}.cu.ptx").read_bytes()):
                differences.append(f"p{seed} in {cell['name']}")
        record = json.loads(Path(cell["wheel"]).with_name("build-record.json").read_text())
        counts += Counter(
            "taken" if "optimised under" in u["reason"] else "own" for u in record["compiles"]
        )
    return differences, counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--keep", type=Path, help="work in this new folder, and keep it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        work = options.keep or Path(folder)
        pythons = list(pool.map(lambda name: make_environment(work / name, name), VERSIONS))
        seeds = range(options.first, options.first + options.count)
        differences, counts = compare(seeds, pythons, work)
    print(*differences, f"{len(differences)} differences in {len(seeds)} programs", sep="\n")
    print(f"Device code, by compiles: {dict(counts)}")
    sys.exit(bool(differences))


if __name__ == "__main__":
    main()
