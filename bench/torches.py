"""Times Pythons x torch versions of a real project beside the usual loop with sccache.

Downloads are warm and compile caches cold on both sides. Both then build again after an edit of one
.py file. CPU time is given too, as that holds on a machine that is busy otherwise.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from dev_cache import conda_prefix, dev_cache
from sdists import BINARY, FORCE_BUILD, SDISTS, download_sdist
from sharing import launched_by
from usual_loop import Times, make_environment, measured, unpack, usual_loop


def edit_python(source: Path) -> None:
    with open(min(source.glob("*/__init__.py")), "a") as file:
        file.write("# edited\n")


def print_profile(out: Path) -> None:
    """A compiler step's seconds are those on the clock."""
    by_torch: Counter[str] = Counter()
    by_kind: Counter[str] = Counter()
    by_step: Counter[str] = Counter()
    for file in [*out.glob("*/build-record.json"), *out.glob("*/compile-shard-*.json")]:
        for unit in json.loads(file.read_text())["compiles"]:
            for step in unit["steps"]:
                by_torch[file.parent.name.split("-")[1]] += step["seconds"]
                by_kind[f"{Path(unit['source']).suffix} files: {step['name']}"] += step["seconds"]
                by_step[f"{Path(unit['source']).name}: {step['name']}"] += step["seconds"]
    for name, seconds in [
        *by_torch.most_common(),
        *by_kind.most_common(),
        *by_step.most_common(12),
    ]:
        print(f"  {seconds:7.1f} s  {name}")


def build(source: Path, work: Path, options: argparse.Namespace, *flags: str) -> None:
    command: list[str | Path] = [BINARY, "build", source, "--cache-dir", work / "cache"]
    command += ["--out", work / "out", "--cuda=13.0", "--gpu-arch-mode=limit"]
    command += [f"--python={options.pythons}", f"--torch={options.torches}"]
    subprocess.run([*command, *flags], check=True, stderr=subprocess.DEVNULL)


def time_ours(source: Path, work: Path, options: argparse.Namespace) -> list[Times]:
    cold = measured("kernelwheel", partial(build, source, work, options))
    print_profile(work / "out")
    edit_python(source)
    return [cold, measured("kernelwheel, edited", partial(build, source, work, options))]


def time_each_torch(source: Path, work: Path, options: argparse.Namespace) -> list[Times]:
    """One version after another, into one cache."""
    parts = [
        measured(torch, partial(build, source, work, options, f"--only=*-torch{torch}-*"))
        for torch in options.torches.split(",")
    ]
    print_profile(work / "out")
    print_further(parts)
    return parts


def print_further(parts: list[Times]) -> None:
    for _, cpu in parts[1:]:
        print(f"A further torch takes {cpu / parts[0][1]:.0%} of the first's CPU time")


def time_peer(source: Path, work: Path, options: argparse.Namespace) -> list[Times]:
    sccache = conda_prefix("sccache", ["sccache"]) / "bin/sccache"
    variables = launched_by(sccache, work)
    variables |= {"MAX_JOBS": str(len(os.sched_getaffinity(0))), "TORCH_NO_COMPILER_WRAPPER": "1"}
    own = {**os.environ, **variables, "PATH": os.environ["PATH"]}

    def loop() -> None:
        # As a child, so that its compilers' time is counted.
        in_front = {**own, "SCCACHE_START_SERVER": "1", "SCCACHE_NO_DAEMON": "1"}
        with subprocess.Popen([sccache], env=in_front):
            try:
                while not (work / "socket").exists():
                    time.sleep(0.05)
                for torch in options.torches.split(","):
                    usual_loop(source, work, options.pythons.split(","), torch, **variables)
            finally:
                subprocess.run([sccache, "--stop-server"], env=own, stdout=subprocess.DEVNULL)
        (work / "socket").unlink(missing_ok=True)

    cold = measured("the loop", loop)
    edit_python(source)
    return [cold, measured("the loop, edited", loop)]


SIDES = {"ours": time_ours, "peer": time_peer, "each-torch": time_each_torch}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", nargs="?", choices=SDISTS, default="causal-conv1d")
    parser.add_argument("--pythons", default="3.10,3.11,3.12,3.13")
    parser.add_argument("--torches", default="2.11.0,2.12.1,2.13.0")
    parser.add_argument("--archs", default="9.0")
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=["ours", "peer"])
    parser.add_argument("--keep", type=Path, help="work in this folder, and keep it")
    options = parser.parse_args()
    os.environ.update(FORCE_BUILD, TORCH_CUDA_ARCH_LIST=options.archs)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sdist = download_sdist(SDISTS[options.project])
    one_arch = options.archs.replace(".", "") if options.project == "causal-conv1d" else None
    with tempfile.TemporaryDirectory(dir=dev_cache()) as folder:
        work = options.keep or Path(folder)
        for torch in options.torches.split(","):
            for python in options.pythons.split(","):
                make_environment(python, Path(folder) / f"warm-{python}-{torch}", torch)
        times = {}
        for side in options.sides:
            source = unpack(sdist, work / side / "source", one_arch if side == "peer" else None)
            times[side] = SIDES[side](source, work / side, options)
    if "ours" in times and "peer" in times:
        cases = ["Cold", "One .py file edited"]
        for case, ours, peer in zip(cases, times["ours"], times["peer"], strict=True):
            print(f"{case}: {peer[0] / ours[0]:.2f}x by the clock, {peer[1] / ours[1]:.2f}x by CPU")


if __name__ == "__main__":
    main()
