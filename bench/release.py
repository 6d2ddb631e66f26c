"""Adds one wheel to an index of 2,000, and has the kernel tell which of its files were opened."""

import ctypes
import os
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from check_judges import gencode, pack_wheel

BINARY = Path(__file__).resolve().parent.parent / "build/release/kernelwheel"
RELEASES = 40
LABELS = [f"cu13{cuda}torch2.{torch}" for cuda in (0, 2) for torch in range(10, 15)]
PYTHONS = ["310", "311", "312", "313", "314"]
RUNS = 5
TARGET_SECONDS = 2
IN_OPEN = 0x20
KERNEL = "__global__ void fill(int* p) { *p = 1; }\nvoid launch(int* p) { fill<<<1, 1>>>(p); }\n"


def compile_library(work: Path) -> Path:
    """With real device code, so that each wheel has GPUs and sizes for the index to keep."""
    (work / "fill.cu").write_text(KERNEL)
    nvcc = "nvcc"
    targets = gencode("sm_80", "sm_90", "sm_100", "compute_100")
    subprocess.run([nvcc, "-c", "-Xcompiler=-fPIC", *targets, "fill.cu"], cwd=work, check=True)
    subprocess.run(["gcc", "-shared", "fill.o", "-o", "libfill.so"], cwd=work, check=True)
    return work / "libfill.so"


def pack(folder: Path, library: Path, version: str, python: str) -> Path:
    tag = f"cp{python}-cp{python}-manylinux_2_35_{os.uname().machine}"
    return pack_wheel(folder, {"demo/libfill.so": library}, tag, version)


def release(folder: Path, index: Path) -> float:
    start = time.perf_counter()
    command: list[str | Path] = [BINARY, "release", folder, "--index", index]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def watch_opens(folders: list[Path]) -> int:
    libc = ctypes.CDLL(None)
    watcher = int(libc.inotify_init1(os.O_NONBLOCK))
    assert all(libc.inotify_add_watch(watcher, bytes(folder), IN_OPEN) > 0 for folder in folders)
    return watcher


def opened(watcher: int) -> list[str]:
    events, names = os.read(watcher, 1 << 24), []
    while events:
        end = 16 + struct.unpack_from("I", events, 12)[0]
        names.append(events[16:end].rstrip(b"\0").decode())
        events = events[end:]
    return names


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        index, library = work / "index", compile_library(work)
        for number in range(RELEASES):
            for label in LABELS:
                for python in PYTHONS:
                    pack(work / f"1.{number}", library, f"1.{number}+{label}", python)
            release(work / f"1.{number}", index)
        count = len(list(index.rglob("*.whl")))

        watcher = watch_opens(list(index.glob("*/demo")))
        added = [pack(work / f"2.{n}", library, f"2.{n}+{LABELS[0]}", "312") for n in range(RUNS)]
        seconds = [release(wheel.parent, index) for wheel in added]
        names = opened(watcher)
        # The pages are compared before they are replaced, which shows that the watch works.
        assert "index.html" in names
        reread = {name for name in names if ".whl" in name}
        assert len(list(index.rglob("*.whl"))) == count + RUNS

        print(f"one wheel added to an index of {count:,}, {RUNS} times")
        print(f"  median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")
        print(f"  other wheels and metadata files opened: {len(reread)}")
        for file in ("kernelwheel-index.json", "index.html"):
            print(f"  {file}: {(index / file).stat().st_size / 1e6:.1f} MB")
    return int(bool(reread) or statistics.median(seconds) >= TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
