"""Times `merge` beside unzip, and `slim` beside `wheel unpack` and `pack`.

WHEELS is a folder of one project's cells, as `./dev bench torches --keep` leaves in ours/out.
"""

import argparse
import hashlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from check_judges import cuobjdump
from dev_cache import dev_cache
from repair_inputs import download
from sdists import BINARY
from usual_loop import make_environment, run

IMPORT = "import time, torch; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"


def measured(*command: str | Path) -> tuple[float, int]:
    """Seconds, and MiB at most."""
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{command} failed")
    return time.monotonic() - start, usage.ru_maxrss >> 10


def import_time(wheel: Path, environment: Path, module: str) -> float:
    run("uv", "pip", "install", "--python", environment, "--no-deps", "--reinstall", wheel)
    command: list[str | Path] = [
        environment / "bin/python",
        "-Wignore",
        "-c",
        IMPORT.format(module),
    ]
    return 1000 * statistics.median(float(subprocess.check_output(command)) for _ in range(5))


def time_merge(folder: Path, module: str, work: Path) -> None:
    run(BINARY, "slim", *folder.glob("*/*.whl"), "--strip", "-w", work / "cells")
    cells = sorted((work / "cells").iterdir())
    seconds, memory = measured(BINARY, "merge", *cells, "-w", work / "merged")
    unzip = sum(measured("unzip", "-qo", cell, "-d", work / "unzipped")[0] for cell in cells)
    (merged,) = (work / "merged").iterdir()
    one = next(cell for cell in cells if "torch2.11-cp312" in cell.name)
    print(f"{len(cells)} wheels merged are {merged.stat().st_size / one.stat().st_size:.2f}x one")
    print(f"merge: {seconds:.1f} s, {memory} MiB; unzip: {unzip:.1f} s")
    make_environment("3.12", work / "env", "2.11.0")
    alone, together = (import_time(wheel, work / "env", module) for wheel in (one, merged))
    print(f"import: {together:.1f} ms merged, {alone:.1f} ms alone")


def cubins(wheel: Path, work: Path) -> list[bytes]:
    run("unzip", "-q", wheel, "*.so", "-d", work / "seen")
    digests = []
    for library in sorted((work / "seen").rglob("*.so")):
        subprocess.run([cuobjdump(), "-xelf", "all", library], cwd=work, capture_output=True)
        for cubin in work.glob("*.cubin"):
            digests.append(hashlib.sha256(cubin.read_bytes()).digest())
            cubin.unlink()
    shutil.rmtree(work / "seen")
    return sorted(digests)


def time_slim(work: Path) -> None:
    wheel = download("sglang-kernel==0.4.10")
    seconds, memory = measured(BINARY, "slim", wheel, "--gpu-arch=H100", "-w", work / "h100")
    tool = [sys.executable, "-m", "wheel"]
    peer = measured(*tool, "unpack", wheel, "-d", work / "tree")[0]
    peer += measured(*tool, "pack", *(work / "tree").iterdir(), "-d", work)[0]
    print(f"slim --gpu-arch H100: {seconds:.1f} s, {memory} MiB; unpack and pack: {peer:.1f} s")
    seconds, memory = measured(BINARY, "slim", wheel, "--recompress", "-w", work / "small")
    small = work / "small" / wheel.name
    saved = 1 - small.stat().st_size / wheel.stat().st_size
    print(f"slim --recompress: {saved:.0%} less, in {seconds:.0f} s and {memory} MiB", flush=True)
    before = cubins(wheel, work)
    if not before or cubins(small, work) != before:
        raise SystemExit("cuobjdump extracts other cubins")
    print(f"cuobjdump extracts the same {len(before)} cubins")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheels", type=Path, nargs="?")
    parser.add_argument("--module", default="causal_conv1d_cuda")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=dev_cache()) as folder:
        if options.wheels:
            time_merge(options.wheels, options.module, Path(folder))
        time_slim(Path(folder))


if __name__ == "__main__":
    main()
