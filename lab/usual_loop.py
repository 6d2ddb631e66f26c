"""The peer of `kernelwheel build`: an environment for each Python, its build, and auditwheel."""

import os
import re
import resource
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from sdists import TORCH

T = TypeVar("T")
# Seconds on the clock, and of the CPU.
Times = tuple[float, float]
PROVIDED = ["libcuda.so*", "libcudart.so*", "libc10*", "libtorch*"]


def run(*command: str | Path, **variables: str) -> None:
    result = subprocess.run(
        command, env={**os.environ, **variables}, capture_output=True, text=True
    )
    if result.returncode != 0:
        raise SystemExit(f"{command} failed:\n{result.stdout}{result.stderr}")


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.monotonic()
    result = work()
    return time.monotonic() - start, result


def clocks() -> Times:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic(), usage.ru_utime + usage.ru_stime


def since(start: Times) -> Times:
    wall, cpu = clocks()
    return wall - start[0], cpu - start[1]


def measured(name: str, work: Callable[[], object]) -> Times:
    start = clocks()
    work()
    wall, cpu = since(start)
    print(f"{name}: {wall:.1f} s, {cpu:.1f} s of CPU", flush=True)
    return wall, cpu


def make_environment(python: str, folder: Path, torch: str = TORCH) -> None:
    run("uv", "venv", "--python", f"python{python}", folder)
    run(
        "uv",
        "pip",
        "install",
        "--python",
        folder,
        f"torch=={torch}",
        "setuptools",
        "wheel",
        "ninja",
    )


def usual_loop(
    source: Path, work: Path, pythons: list[str], torch: str = TORCH, /, **variables: str
) -> None:
    """Keeps its environments from call to call, and builds in one folder."""
    for python in pythons:
        environment, raw = work / f"env-{python}-{torch}", work / f"raw-{python}-{torch}"
        if not environment.exists():
            make_environment(python, environment, torch)
        shutil.rmtree(source / "build", ignore_errors=True)
        path = f"{environment}/bin:{variables.get('PATH', os.environ['PATH'])}"
        build = ["uv", "build", "--wheel", "--no-build-isolation", "--python"]
        run(*build, environment, "-o", raw, source, **{**variables, "PATH": path})
        excludes = [f"--exclude={glob}" for glob in PROVIDED]
        run("auditwheel", "repair", *excludes, "-w", work / "wheelhouse", *raw.glob("*.whl"))


def offline_loop(source: Path, work: Path, pythons: list[str], **variables: str) -> None:
    """Only the builds, in the environments of these interpreters."""
    hook = "import sys, setuptools.build_meta as backend; backend.build_wheel(sys.argv[1])"
    for python in pythons:
        shutil.rmtree(source / "build", ignore_errors=True)
        path = f"{Path(python).parent}:{variables.get('PATH', os.environ['PATH'])}"
        run("env", "-C", source, python, "-c", hook, work / "raw", **{**variables, "PATH": path})


def unpack(sdist: Path, folder: Path, arch: str | None = None) -> Path:
    """`arch` is the one to keep of the nine that causal-conv1d hard-codes."""
    folder.mkdir(parents=True)
    run("tar", "--extract", "--file", sdist, "--directory", folder)
    source = next(folder.iterdir())
    if arch:
        script = (source / "setup.py").read_text()
        others = rf'cc_flag.append\("-gencode"\)\s+cc_flag.append\("arch=compute_(?!{arch},).*'
        (source / "setup.py").write_text(re.sub(others, "pass", script))
    return source
