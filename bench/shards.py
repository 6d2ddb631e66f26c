"""Times compile shards, each with a cache and two cores of its own, beside one such worker.

It builds in the environment of this Python, so it needs no network.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from sccache_dist import time_sccache_dist
from usual_loop import clocks, since

CORES = 2


def cores_of(place: int) -> str:
    return ",".join(map(str, sorted(os.sched_getaffinity(0))[CORES * place : CORES * (place + 1)]))


class Workers:
    def __init__(self, options: argparse.Namespace, flags: list[str], work: Path) -> None:
        self.options, self.flags, self.work = options, flags, work

    def run(self, name: str, place: int, *words: str | Path) -> Any:
        command = ["taskset", "-c", cores_of(place), self.options.binary, *words]
        command += ["--cache-dir", self.work / name, "--json"]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != 0:
            raise SystemExit(result.stderr)
        return json.loads(result.stdout)

    def build(self, name: str, place: int, *flags: str) -> Any:
        words = [self.options.project, "--env", sys.executable, *self.flags, *flags]
        out = self.work / "out" / name.replace("-", "/shard-")
        return self.run(name, place, "build", *words, "--out", out)["cells"][0]

    def shard(self, name: str, place: int, *flags: str) -> float:
        start, own = time.monotonic(), f"{name}-{place}"
        self.build(own, place, f"--compile-shard={place + 1}/{self.options.workers}", *flags)
        self.run(own, place, "cache", "export", self.work / f"{own}.zip")
        return time.monotonic() - start

    def spread(self, name: str, *flags: str) -> Any:
        with ThreadPoolExecutor(self.options.workers) as pool:
            times = pool.map(lambda at: self.shard(name, at, *flags), range(self.options.workers))
            print(f"  the shards: {[round(seconds) for seconds in times]} s", flush=True)
        self.run(name, 0, "cache", "import", *self.work.glob(f"{name}-*.zip"))
        return self.build(name, 0)


def describe(last: Any, lone: Any) -> None:
    wheel = Path(last["wheel"])
    units = json.loads(wheel.with_name("build-record.json").read_text())["compiles"]
    steps = [step["name"] for unit in units for step in unit["steps"]]
    device = sum(step.startswith(("cicc", "ptxas")) for step in steps)
    same = wheel.read_bytes() == Path(lone["wheel"]).read_bytes()
    print(f"  the last build: {last['seconds']:.0f} s, {device} device steps")
    print(f"  the bytes of a lone build: {same}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `build`.")
    parser.add_argument("project", type=Path)
    parser.add_argument("--binary", default="build/release/kernelwheel")
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)) // CORES)
    parser.add_argument("--peer", action="store_true", help="also time sccache-dist")
    options, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        workers = Workers(options, flags, Path(folder))
        runs = {}
        for name, more in [("untimed", []), ("timed", [f"--compile-times={folder}/out/untimed"])]:
            start = clocks()
            runs[name] = (workers.spread(name, *more), *since(start))
            print(f"{name}: {runs[name][1]:.0f} s, {runs[name][2]:.0f} s of CPU", flush=True)
        if options.peer:
            cores = [cores_of(place) for place in range(options.workers)]
            seconds = time_sccache_dist(options.project, Path(folder, "peer"), cores)
            print(f"sccache-dist: {seconds:.0f} s", flush=True)
        start = clocks()
        lone = workers.build("lone", 0)
        alone = since(start)
        print(f"One worker: {alone[0]:.0f} s, {alone[1]:.0f} s of CPU, {lone['compiles']}")
        for name, (last, wall, cpu) in runs.items():
            print(f"{name}: {alone[0] / wall:.2f}x, with {cpu / alone[1]:.2f}x the CPU time")
            describe(last, lone)


if __name__ == "__main__":
    main()
