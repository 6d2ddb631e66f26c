"""Times `kernelwheel build` beside the usual loop, on causal-conv1d for three Pythons.

The loop makes an environment for each Python, runs the same backend through ccache, then runs
auditwheel. Downloads are warm and compile caches cold on both sides.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from sdists import (
    CAUSAL_CONV1D,
    FORCE_BUILD,
    PYTHONS,
    build_matrix,
    compiles_by_source,
    download_sdist,
)
from usual_loop import make_environment, run, timed, unpack, usual_loop


def through_ccache(work: Path) -> dict[str, str]:
    return {
        "PATH": f"/usr/lib/ccache:{os.environ['PATH']}",
        "PYTORCH_NVCC": "ccache nvcc",
        "CCACHE_DIR": str(work / "ccache"),
        "CCACHE_BASEDIR": str(work),
    }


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
        loop_time, _ = timed(
            lambda: usual_loop(loop_source, work / "loop", PYTHONS, **through_ccache(work / "loop"))
        )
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
