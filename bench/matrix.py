"""Times `kernelwheel build` beside the usual loop, on causal-conv1d for three Pythons.

The loop makes an environment for each Python, runs the same backend through ccache, then runs
auditwheel. Downloads are warm and compile caches cold on both sides.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from sdists import (
    CAUSAL_CONV1D,
    FORCE_BUILD,
    PYTHONS,
    TORCH,
    build_matrix,
    compiles_by_source,
    download_sdist,
)

T = TypeVar("T")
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


def make_environment(python: str, folder: Path) -> None:
    run("uv", "venv", "--python", f"python{python}", folder)
    run(
        "uv",
        "pip",
        "install",
        "--python",
        folder,
        f"torch=={TORCH}",
        "setuptools",
        "wheel",
        "ninja",
    )


def usual_loop(source: Path, work: Path) -> None:
    """Keeps its environments and its ccache from call to call, and builds in one folder."""
    for python in PYTHONS:
        environment, raw = work / f"env-{python}", work / f"raw-{python}"
        if not environment.exists():
            make_environment(python, environment)
        shutil.rmtree(source / "build", ignore_errors=True)
        run(
            *(
                "uv",
                "build",
                "--wheel",
                "--no-build-isolation",
                "--python",
                environment,
                "-o",
                raw,
                source,
            ),
            PATH=f"{environment}/bin:/usr/lib/ccache:{os.environ['PATH']}",
            PYTORCH_NVCC="ccache nvcc",
            CCACHE_DIR=str(work / "ccache"),
            CCACHE_BASEDIR=str(work),
        )
        excludes = [f"--exclude={glob}" for glob in PROVIDED]
        run("auditwheel", "repair", *excludes, "-w", work / "wheelhouse", *raw.glob("*.whl"))


def unpack(sdist: Path, folder: Path, arch: str | None) -> Path:
    folder.mkdir(parents=True)
    run("tar", "--extract", "--file", sdist, "--directory", folder)
    source = next(folder.iterdir())
    if arch:
        script = (source / "setup.py").read_text()
        others = rf'cc_flag.append\("-gencode"\)\s+cc_flag.append\("arch=compute_(?!{arch},).*'
        (source / "setup.py").write_text(re.sub(others, "pass", script))
    return source


def ccache_counts(work: Path) -> tuple[int, int]:
    """Its hits and its misses so far."""
    output = subprocess.check_output(
        ["ccache", "--dir", work / "ccache", "--print-stats"], text=True
    )
    counts = {name: int(count) for name, count in map(str.split, output.splitlines())}
    return counts["direct_cache_hit"] + counts["preprocessed_cache_hit"], counts["cache_miss"]


def compare(sdist: Path, work: Path, arch: str | None) -> None:
    for python in PYTHONS:
        make_environment(python, work / f"warm-{python}")
    loop_source, our_source = (
        unpack(sdist, work / side / "source", arch) for side in ("loop", "ours")
    )

    def ours() -> list[dict[str, Any]]:
        return build_matrix(
            our_source, PYTHONS, "--cache-dir", work / "ours/cache", "--out", work / "ours/out"
        )

    def row(case: str) -> list[dict[str, Any]]:
        our_time, cells = timed(ours)
        loop_time, _ = timed(lambda: usual_loop(loop_source, work / "loop"))
        hits, misses = ccache_counts(work / "loop")
        run("ccache", "--dir", work / "loop/ccache", "--zero-stats")
        compiles = sum(
            cell["compiles"]["compiled"] + cell["compiles"]["uncached"] for cell in cells
        )
        print(
            f"| {case} | {loop_time:.1f} s | {misses} of {hits + misses} | {our_time:.2f} s "
            f"| {compiles} | {loop_time / our_time:.1f}x |",
            flush=True,
        )
        return cells

    print(
        "| Case | Usual loop | ccache misses | kernelwheel | Compiles | Ratio |\n"
        + "|---" * 6
        + "|"
    )
    counts = compiles_by_source(row(f"{len(PYTHONS)} Pythons, cold"))
    row("Rerun, no change")
    for source in (loop_source, our_source):
        with min(source.glob("*/__init__.py")).open("a") as module:
            module.write("\n# An edit.\n")
    row("One `.py` file edited")
    print(f"\nCompiles in the cold build: {dict(sorted(counts.items()))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sdist", type=Path, help="another setuptools project that uses torch")
    parser.add_argument(
        "--one-arch",
        metavar="NN",
        help="on both sides, drop all but this one of the nine architectures that causal-conv1d's "
        "setup.py hard-codes; with all nine, the run takes about four hours of processor time",
    )
    options = parser.parse_args()
    sdist = options.sdist or download_sdist(CAUSAL_CONV1D)
    cores = len(os.sched_getaffinity(0))
    os.environ.update(
        FORCE_BUILD, MAX_JOBS=str(cores), TORCH_CUDA_ARCH_LIST=f"{int(options.one_arch or 90) / 10}"
    )
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print(f"{sdist.name} on {cores} cores")
    for tool in ("ccache", "auditwheel"):
        print(*subprocess.check_output([tool, "--version"], text=True).split()[:3], flush=True)
    with tempfile.TemporaryDirectory(dir=os.environ["KERNELWHEEL_DEV_CACHE"]) as work:
        compare(sdist, Path(work), options.one_arch)


if __name__ == "__main__":
    main()
