"""Times one cold wheel beside pip with no launcher, in this Python's environment as it is.

It needs no network, so it suits a many-core host that has torch, setuptools, ninja and nvcc.
"""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sdists import BINARY
from usual_loop import run, timed, unpack


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sdist", type=Path)
    parser.add_argument("--binary", type=Path, default=BINARY)
    parser.add_argument(
        "--side-by-side", action="store_true", help="fair only where cores are left over"
    )
    options = parser.parse_args()
    os.environ.update(TORCH_CUDA_ARCH_LIST="8.0;8.9;9.0", FORCE_ONLY_CUDA="1")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        pip = [sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", "-w"]
        ours = [options.binary, "build", "--env", sys.executable, "--cache-dir", work / "cache"]
        commands: dict[str, list[str | Path]] = {"kernelwheel": [*ours, "--out"], "pip": [*pip]}

        def time_side(name: str) -> float:
            source = unpack(options.sdist, work / name)
            seconds, _ = timed(lambda: run(*commands[name], work / f"{name}-out", source))
            print(f"{options.sdist.name}, {name}: {seconds:.1f} s", flush=True)
            return seconds

        with ThreadPoolExecutor(2 if options.side_by_side else 1) as pool:
            our_time, plain_time = pool.map(time_side, commands)
    print(f"{plain_time / our_time:.2f}x on {len(os.sched_getaffinity(0))} cores")


if __name__ == "__main__":
    main()
