"""A build's processor time at ten times the usual size, beside the smaller job in the same run."""

import argparse
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from dev_cache import dev_cache
from sdists import BINARY

CONFIG = """
[build-system]
requires = ["kernelwheel"]
build-backend = "kernelwheel.backend"
[project]
name = "tiny"
version = "1.0"
[[tool.kernelwheel.extension]]
name = "tiny._C"
sources = ["csrc"]
binding = "python"
[tool.kernelwheel]
toolkit = "cpu"
python = "3.12"
"""
MODULE = """#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C"};
PyMODINIT_FUNC PyInit__C(void) { return PyModuleDef_Init(&module); }
"""
FOUR = "--python=3.10,3.11,3.12,3.13"


@dataclass
class Cost:
    processor: float
    megabytes: float


def make_project(folder: Path, files: dict[str, str]) -> Path:
    every = {"pyproject.toml": CONFIG, "csrc/module.c": MODULE, "tiny/__init__.py": "", **files}
    for name, text in every.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def checkout(folder: Path, count: int) -> Path:
    files = {f"vendor/{n // 50}/{n}.h": f"// {n}\n" * 100 for n in range(count)}
    make_project(folder, files)
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "gc.auto=0"]
    for words in ("init -q", "add -A", "commit -qm all", "gc -q"):
        subprocess.run([*git, *words.split()], cwd=folder, check=True)
    return folder


def cost(project: Path, *flags: str) -> Cost:
    """From an empty cache."""
    with tempfile.TemporaryDirectory(dir=project.parent) as work:
        subprocess.run(["sync"], check=True)
        folders = [f"--cache-dir={work}/cache", f"--out={work}/out"]
        output = Path(work, "output")
        with output.open("w") as file:
            command = [str(BINARY), "build", str(project), *folders, *flags]
            process = subprocess.Popen(command, stdout=file, stderr=file)
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit(output.read_text())
        processor = usage.ru_utime + usage.ru_stime
        return Cost(processor, usage.ru_maxrss / 1000)


def row(title: str, small: float, large: float, unit: str = "s") -> None:
    print(
        f"| {title} | {small:.1f} {unit} | {large:.1f} {unit} | {large / small:.2f}x |", flush=True
    )


def staging(work: Path) -> None:
    """Staging is what the files add to the build of a checkout without them."""
    empty, large = checkout(work / "empty", 0), checkout(work / "large", 100_000)
    one = cost(large).processor - cost(empty).processor
    without = cost(empty, FOUR).processor
    row("Staging 100,000 files: one cell, four", one, cost(large, FOUR).processor - without)
    row("The same with copies", one, cost(large, FOUR, "--staging=copy").processor - without)
    small, flag = checkout(work / "small", 10_000), "--source-exclude=vendor"
    row("Excluded files: 10,000, 100,000", cost(small, flag).processor, cost(large, flag).processor)


def headers(work: Path) -> None:
    def with_folders(count: int) -> float:
        files = {f"csrc/op{n}/op{n}.h": "" for n in range(count)}
        files |= {f"csrc/f{n}.c": f"#include <stdio.h>\n#include <op{n}.h>\n" for n in range(30)}
        return cost(make_project(work / f"headers{count}", files)).processor

    row("30 sources beside header folders: 30, 4,500", with_folders(30), with_folders(4500))


def link(work: Path) -> None:
    def with_sources(count: int) -> float:
        files = {f"csrc/{'kernel_' * 15}{n}.c": f"int k{n};" for n in range(count)}
        return cost(make_project(work / f"link{count}", files)).processor

    row("Sources in one link: 500, 5,000", with_sources(500), with_sources(5000))


def log(work: Path) -> None:
    project = make_project(work / "log", {})
    flag = "--test-command=yes 'ptxas info : Used 32 registers' | head -c {}"
    small, large = (cost(project, flag.format(size)) for size in ("100MB", "1GB"))
    row("A log of 100 MB, 1 GB", small.processor, large.processor)
    row("Its peak memory", small.megabytes, large.megabytes, "MB")


def main() -> None:
    # The log comes first, as a child's peak memory starts from this process's.
    cases = {case.__name__: case for case in (log, staging, headers, link)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    print("| Case | Smaller | Larger | Ratio |\n|---|--:|--:|--:|")
    for name in parser.parse_args().cases:
        with tempfile.TemporaryDirectory(dir=dev_cache()) as work:
            cases[name](Path(work))


if __name__ == "__main__":
    main()
