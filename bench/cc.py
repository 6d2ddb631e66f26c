"""Times `kernelwheel cc` beside the plain compiler and ccache, and prints a Markdown table.

`./dev bench cc [TORCH_INCLUDE]`; with torch's include folder, a file that uses ATen is added.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

BINARY = Path(__file__).resolve().parents[1] / "build" / "release" / "kernelwheel"
HIT_ROUNDS = 31

HOST = """#include <iostream>
#include <map>
#include <regex>
bool matches(const std::string& text) { return std::regex_match(text, std::regex("a+")); }
"""
KERNEL = """#include <cub/block/block_reduce.cuh>
template <int N> __global__ void sum(const float* in, float* out) {
  using Reduce = cub::BlockReduce<float, N>;
  __shared__ typename Reduce::TempStorage storage;
  *out = Reduce(storage).Sum(in[threadIdx.x]);
}
void launch(float* p) { sum<128><<<1, 128>>>(p, p); sum<256><<<1, 256>>>(p, p); }
"""
TENSOR = "#include <ATen/ATen.h>\nat::Tensor twice(at::Tensor x) { return x + x; }\n"


@dataclass
class Case:
    title: str
    file: str
    text: str
    compiler: list[str]
    cold_rounds: int


@dataclass
class Timing:
    wall: float
    cpu: float


def timed(command: list[str], folder: Path) -> Timing:
    variables = {
        **os.environ,
        "KERNELWHEEL_CACHE_DIR": str(folder / "kernelwheel"),
        "CCACHE_DIR": str(folder / "ccache"),
    }
    start = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, env=variables)
    _, status, usage = os.wait4(child.pid, 0)
    wall = time.perf_counter() - start
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return Timing(wall, usage.ru_utime + usage.ru_stime)


def median(timings: list[Timing]) -> Timing:
    return Timing(
        statistics.median(timing.wall for timing in timings),
        statistics.median(timing.cpu for timing in timings),
    )


def measure(case: Case, folder: Path) -> None:
    (folder / case.file).write_text(case.text)
    # ccache stores nothing whose source is as new as the compile.
    time.sleep(2)
    plain = [*case.compiler, "-MD", "-MF", "out.d", "-c", case.file, "-o", "out.o"]
    commands = {
        "plain": plain,
        "ccache": ["ccache", *plain],
        "kernelwheel": [str(BINARY), "cc", *plain],
    }
    misses: dict[str, list[Timing]] = {name: [] for name in commands}
    for _ in range(case.cold_rounds):
        for name, command in commands.items():
            shutil.rmtree(folder / name, ignore_errors=True)
            misses[name].append(timed(command, folder))
    hits: dict[str, list[Timing]] = {"ccache": [], "kernelwheel": []}
    for _ in range(HIT_ROUNDS):
        for name, timings in hits.items():
            timings.append(timed(commands[name], folder))

    base = median(misses["plain"])
    row = [case.title, f"{base.wall:.2f} s"]
    for name in hits:
        miss = median(misses[name])
        row.append(f"{miss.wall / base.wall:.2f}x ({miss.cpu / base.cpu:.2f}x CPU)")
    row += [f"{median(timings).wall * 1000:.1f} ms" for timings in hits.values()]
    print("| " + " | ".join(row) + " |", flush=True)


def main() -> None:
    targets = [f"-gencode=arch=compute_{gpu},code=sm_{gpu}" for gpu in (80, 90)]
    cases = [
        Case("g++, `<regex>`", "a.cpp", HOST, ["g++", "-O2"], 3),
        Case("nvcc, CUB, 2 architectures", "a.cu", KERNEL, ["nvcc", "-O3", *targets], 3),
    ]
    if len(sys.argv) > 1:
        compiler = ["g++", "-O2", "-std=c++20", f"-I{Path(sys.argv[1]).resolve()}"]
        cases.append(Case("g++, `ATen/ATen.h`", "a.cpp", TENSOR, compiler, 1))
    print("| File | Plain | ccache miss | kernelwheel miss | ccache hit | kernelwheel hit |")
    print("|---|---|---|---|---|---|")
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            measure(case, Path(folder))


if __name__ == "__main__":
    main()
