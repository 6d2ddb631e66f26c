"""Times four Pythons of a real project beside the usual loop with ccache and with sccache.

Downloads are warm and compile caches cold on every side. Our side then builds a fresh checkout with
an empty local cache and the team cache that the first build filled.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from dev_cache import conda_prefix, dev_cache
from sdists import (
    FORCE_BUILD,
    SDISTS,
    are_environments,
    build_matrix,
    compiles_by_source,
    device_passes,
    download_sdist,
)
from usual_loop import make_environment, offline_loop, timed, unpack, usual_loop

PEERS = ["ccache", "sccache", "none"]


def toolkit() -> Path:
    return Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))


def launched_by(launcher: Path, work: Path) -> dict[str, str]:
    """Through scripts, as torch calls nvcc by its path in a build without ninja."""
    cuda = work / "cuda"
    (cuda / "bin").mkdir(parents=True)
    for entry in toolkit().iterdir():
        if entry.name != "bin":
            (cuda / entry.name).symlink_to(entry)
    compilers = {name: shutil.which(name) for name in ("gcc", "g++", "c++")}
    for name, real in {**compilers, "nvcc": str(toolkit() / "bin/nvcc")}.items():
        script = cuda / "bin" / name
        # nvcc's own calls of gcc go straight to it.
        path = shlex.quote(os.environ["PATH"])
        script.write_text(f'#!/bin/sh\nPATH={path} exec {launcher} {real} "$@"\n')
        script.chmod(0o755)
    return {
        "PATH": f"{cuda}/bin:{os.environ['PATH']}",
        "CUDA_HOME": str(cuda),
        "CCACHE_DIR": str(work / "cache"),
        "CCACHE_BASEDIR": str(work),
        "SCCACHE_DIR": str(work / "cache"),
        "SCCACHE_IDLE_TIMEOUT": "0",
        "SCCACHE_SERVER_UDS": str(work / "socket"),
    }


def time_peer(peer: str, source: Path, work: Path, pythons: list[str], jobs: int) -> float:
    loop = offline_loop if are_environments(pythons) else usual_loop
    if peer == "none":
        return timed(lambda: loop(source, work, pythons, MAX_JOBS=str(jobs)))[0]
    launcher = Path(shutil.which(peer) or conda_prefix(peer, [peer]) / "bin" / peer)
    variables = {**launched_by(launcher, work), "MAX_JOBS": str(jobs)}
    environment = {**os.environ, **variables, "PATH": os.environ["PATH"]}
    subprocess.run([launcher, "--version"], check=True)
    sccache = peer == "sccache"
    if sccache:
        subprocess.run([launcher, "--start-server"], env=environment, check=True)
    try:
        return timed(lambda: loop(source, work, pythons, **variables))[0]
    finally:
        subprocess.run([launcher, "--stop-server" if sccache else "--show-stats"], env=environment)


def time_ours(source: Path, work: Path, pythons: list[str], jobs: int) -> float:
    folders: list[str | Path] = ["--cache-dir", work / "cache", "--out", work / "out"]
    seconds, cells = timed(
        lambda: build_matrix(source, pythons, *folders, "--profile", f"--jobs={jobs}")
    )
    print(f"Compiles: {dict(sorted(compiles_by_source(cells).items()))}")
    print(f"Device passes: {device_passes(cells)}", flush=True)
    return seconds


def compare(options: argparse.Namespace, work: Path) -> None:
    sdist, pythons = download_sdist(SDISTS[options.project]), options.pythons.split(",")
    if not are_environments(pythons):
        for python in pythons:
            make_environment(python, work / f"warm-{python}")
    cores = sorted(os.sched_getaffinity(0))
    jobs = options.cores_each or int(os.environ.get("MAX_JOBS", len(cores)))
    if options.cores_each and len(cores) < jobs * (1 + len(options.peers)):
        raise SystemExit(f"{len(cores)} cores are too few to give each side {jobs}")

    def side(name: str, build: Callable[[Path, Path, list[str], int], float], place: int) -> float:
        if options.cores_each:
            # Of this thread, and so of all that it starts.
            os.sched_setaffinity(0, cores[place * jobs : (place + 1) * jobs])
        source = unpack(sdist, work / name / "source", options.one_arch)
        seconds = build(source, work / name, pythons, jobs)
        print(f"{name}: {seconds:.1f} s", flush=True)
        return seconds

    (work / "team").mkdir(parents=True)
    os.environ["KERNELWHEEL_CACHE_TEAM"] = str(work / "team")
    at_once = options.cores_each or options.side_by_side
    with ThreadPoolExecutor(1 + len(PEERS) if at_once else 1) as pool:
        ours = pool.submit(lambda: (side("cold", time_ours, 0), side("fresh", time_ours, 0)))
        if not options.cores_each:
            ours.result()
        peers = [
            pool.submit(side, peer, partial(time_peer, peer), place)
            for place, peer in enumerate(options.peers, 1)
        ]
    cold, fresh = ours.result()
    print(f"\n{sdist.name}, {len(pythons)} Pythons, MAX_JOBS={jobs}")
    print("| Case | Time | Against kernelwheel, cold |\n|---|---|---|")
    print(f"| kernelwheel, cold | {cold:.0f} s | |")
    print(f"| kernelwheel, warm team cache | {fresh:.1f} s | 1/{cold / fresh:.1f} |")
    for peer, seconds in zip(options.peers, (each.result() for each in peers), strict=True):
        print(f"| The loop, launcher: {peer} | {seconds:.0f} s | {seconds / cold:.2f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", nargs="?", choices=SDISTS, default="torch-spline-conv")
    parser.add_argument(
        "--pythons",
        default="3.10,3.11,3.12,3.13",
        help="versions, or for a host with no network the interpreters of environments with torch",
    )
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=["ccache", "sccache"])
    parser.add_argument("--one-arch", metavar="NN", help="as for the matrix benchmark")
    parser.add_argument(
        "--side-by-side",
        action="store_true",
        help="run the peers at the same time; fair only for a project that compiles one file at a "
        "time, as torch-spline-conv does, and with a core for each peer",
    )
    parser.add_argument(
        "--cores-each",
        type=int,
        metavar="N",
        help="run all sides at the same time, each on N cores of its own",
    )
    parser.add_argument("--keep", type=Path, help="work in this new folder, and keep it")
    options = parser.parse_args()
    os.environ.update(
        FORCE_BUILD,
        FORCE_ONLY_CUDA="1",
        TORCH_CUDA_ARCH_LIST=str(int(options.one_arch) / 10) if options.one_arch else "8.0;8.9;9.0",
    )
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory(dir=dev_cache()) as work:
        compare(options, options.keep or Path(work))


if __name__ == "__main__":
    main()
