"""Builds causal-conv1d and torchsort from their unchanged sdists, with a cold compile cache.

It takes about an hour of processor time; `--resume` keeps the compiles of an earlier run. The
wheels stay in build/real, for gpu_reference.py.
"""

import os
import shutil
import sys
from pathlib import Path

from sdists import (
    BINARY,
    CAUSAL_CONV1D,
    FORCE_BUILD,
    PYTHONS,
    TORCHSORT,
    build_matrix,
    compiles_by_source,
    download_sdist,
)


def main() -> None:
    out = BINARY.parents[1] / "real"
    switches = [f"--environment={name}={value}" for name, value in FORCE_BUILD.items()]
    cache = Path(os.environ["KERNELWHEEL_DEV_CACHE"]) / "real"
    resume = sys.argv[1:] == ["--resume"]
    if not resume:
        shutil.rmtree(cache, ignore_errors=True)
    flags: list[str | Path] = ["--force", "--cache-dir", cache, "--gpu-arch", "9.0", "--out"]
    sdist = download_sdist(CAUSAL_CONV1D)
    cells = build_matrix(sdist, PYTHONS, *switches, *flags, out / "causal-conv1d")
    counts = compiles_by_source(cells)
    cells += build_matrix(download_sdist(TORCHSORT), ["3.12"], *flags, out / "torchsort")

    for cell in cells:
        print(f"{cell['wheel']}: {cell['size'] / 1e6:.1f} MB in {cell['seconds']:.0f} s")
    for source, count in sorted(counts.items()):
        print(f"{source}: {count} of {len(PYTHONS)} cells compiled it")
    kernels = [count for source, count in counts.items() if source.endswith(".cu")]
    if len(kernels) != 3 or not set(kernels) <= ({0, 1} if resume else {1}):
        raise SystemExit("each of causal-conv1d's three .cu files must be compiled once")


if __name__ == "__main__":
    main()
