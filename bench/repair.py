"""Times `repair`, `show` and `retag` beside auditwheel, repairwheel and wheel, in one run.

Inputs are in the page cache, and every run starts with nothing waiting to be written. kernelwheel's
time is the median of three runs; a peer, which takes far longer, runs once.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import repair_inputs as inputs

# What auditwheel must be told to leave out, and kernelwheel leaves out by itself.
PROVIDED = ["libcu*", "libnv*", "libnccl*", "libc10*", "libtorch*"]
MIB = 1 << 20
Command = Sequence[str | Path]


@dataclass
class Run:
    seconds: float
    cpu: float
    peak: int
    size: int


class Bench:
    def __init__(self, work: Path, binary: Path, short: bool) -> None:
        self.short = short
        self.work, self.binary, self.out = work, binary, work / "out"

    def once(self, *commands: Command) -> Run:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()
        os.sync()
        cpu, peak, start = 0.0, 0, time.perf_counter()
        with (self.work / "log").open("w+") as log:
            for command in commands:
                env = {**os.environ, "TMPDIR": str(self.work)}
                process = subprocess.Popen(command, stdout=log, stderr=log, env=env)
                _, status, usage = os.wait4(process.pid, 0)
                process.returncode = status
                if status != 0:
                    raise RuntimeError(f"{command}:\n{(self.work / 'log').read_text()[-2000:]}")
                cpu += usage.ru_utime + usage.ru_stime
                peak = max(peak, usage.ru_maxrss * 1024)
        seconds = time.perf_counter() - start
        return Run(seconds, cpu, peak, sum(w.stat().st_size for w in self.out.glob("*.whl")))

    def ours(self, *arguments: str | Path) -> Run:
        runs = sorted(
            (self.once([self.binary, *arguments]) for _ in range(3)), key=lambda r: r.seconds
        )
        for wheel in self.out.glob("*.whl"):
            inputs.require_sound(wheel)
        runs[1].peak = max(run.peak for run in runs)
        return runs[1]

    def peer(self, tool: str, ours: Run, *commands: Command) -> None:
        try:
            print_row("", tool, self.once(*commands), ours)
        except RuntimeError as error:
            print(f"|  | {tool} | failed | | | | | |", flush=True)
            print(error, file=sys.stderr)

    def repair(self, case: str, wheel: Path, flags: Command, excluded: Sequence[str] = ()) -> None:
        ours = self.ours("repair", "-w", self.out, *flags, wheel)
        print_row(case, "kernelwheel", ours)
        exclude = [f"--exclude={glob}" for glob in excluded]
        auditwheel = module("auditwheel", "repair", "-w", self.out, *exclude, wheel)
        self.peer("auditwheel", ours, auditwheel)
        if not self.short:
            repairwheel = module("repairwheel", "-o", self.out, *exclude, wheel)
            self.peer("repairwheel", ours, repairwheel)

    def retag(self, case: str, wheel: Path) -> None:
        ours = self.ours("retag", "--local", "cu130", "-w", self.out, wheel)
        print_row(case, "kernelwheel", ours)
        tree = self.out / "-".join(wheel.name.split("-")[:2])
        unpack = module("wheel", "unpack", "-d", self.out, wheel)
        self.peer("wheel unpack, pack", ours, unpack, module("wheel", "pack", "-d", self.out, tree))

    def show(self, case: str, wheel: Path) -> None:
        ours = self.ours("show", wheel)
        print_row(case, "kernelwheel", ours)
        self.peer("auditwheel", ours, module("auditwheel", "show", wheel))

    def tenfold(self, libraries: Path) -> None:
        """cuBLASLt with nine more copies of itself behind it, which the loader ignores."""
        large = self.work / "large"
        large.mkdir()
        shutil.copy(libraries / "libcublas.so.13", large)
        with (large / "libcublasLt.so.13").open("wb") as library:
            for _ in range(10):
                with (libraries / "libcublasLt.so.13").open("rb") as source:
                    shutil.copyfileobj(source, library)
        wheel = inputs.cublas_user(large, large)
        run = self.once([self.binary, "repair", "-w", self.out, "--include=libcublas*", wheel])
        print_row("Ten times the size: bundle", "kernelwheel", run)
        shutil.rmtree(large)
        [wheel] = self.out.rename(large).iterdir()
        for case, arguments in [
            ("show", ["show"]),
            ("retag", ["retag", "--local=x", f"-w{self.out}"]),
        ]:
            run = self.once([self.binary, *arguments, wheel])
            print_row(f"Ten times the size: {case}", "kernelwheel", run)


def module(name: str, *arguments: str | Path) -> Command:
    return [sys.executable, "-m", name, *arguments]


def print_row(case: str, tool: str, run: Run, ours: Run | None = None) -> None:
    ratio = f"**{run.seconds / ours.seconds:.1f}x**" if ours else ""
    size = f"{run.size / 1e6:.1f} MB" if run.size else ""
    growth = f"{ours.size / run.size - 1:+.2%}" if ours and run.size else ""
    cells = [f"{run.seconds:.2f} s", ratio, f"{run.cpu:.1f} s", f"{run.peak // MIB} MiB"]
    print("| " + " | ".join([case, tool, *cells, size, growth]) + " |", flush=True)


def describe(wheel: Path) -> str:
    return f"{wheel.name.split('-')[0]}, {wheel.stat().st_size / 1e6:.0f} MB"


def find_inputs(work: Path, site_packages: Path | None) -> tuple[Path, Path, Path]:
    """cuBLAS's folder, a wheel that needs only its tag, and one that needs run paths."""
    if site_packages is None:
        tag_only = inputs.download(inputs.CUBLAS)
        with zipfile.ZipFile(tag_only) as archive:
            archive.extractall(work, inputs.CUBLAS_LIBRARIES)
        # The same wheel, as it was before anyone repaired it.
        subprocess.run(
            module(
                "wheel",
                "tags",
                "--platform-tag=linux_x86_64",
                "--remove",
                shutil.copy(tag_only, work),
            ),
            check=True,
            stdout=subprocess.DEVNULL,
        )
        [tag_only] = work.glob("*.whl")
        return work / "nvidia/cu13/lib", tag_only, inputs.download(inputs.SGLANG)
    cublas = {name: site_packages / name for name in inputs.CUBLAS_LIBRARIES}
    torch = {"ops/libtorch_cuda.so": site_packages / "torch/lib/libtorch_cuda.so"}
    with ThreadPoolExecutor() as pool:
        wheels = pool.map(inputs.pack, [work, work], ["cublas", "libtorch_cuda"], [cublas, torch])
        return site_packages / "nvidia/cu13/lib", next(wheels), next(wheels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=inputs.BINARY)
    parser.add_argument(
        "--site-packages", type=Path, help="download nothing; use the torch and cuBLAS in here"
    )
    parser.add_argument("--short", action="store_true", help="skip repairwheel and the 6 GB case")
    arguments = parser.parse_args()
    os.environ.pop("LD_LIBRARY_PATH", None)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        libraries, tag_only, needs_run_path = find_inputs(work, arguments.site_packages)
        peers = ", ".join(
            f"{name} {version(name)}" for name in ["auditwheel", "repairwheel", "wheel"]
        )
        print(f"{len(os.sched_getaffinity(0))} cores; {peers}\n")
        print("| Case | Tool | Time | Ratio | CPU time | Peak memory | Output | Ours against it |")
        print("|---|---|--:|--:|--:|--:|--:|--:|")
        bench = Bench(work, arguments.binary, arguments.short)
        user = inputs.cublas_user(work, libraries)
        bench.repair("Bundle cuBLAS and cuBLASLt", user, ["--include=libcublas*"])
        bench.repair(f"Only the tag ({describe(tag_only)})", tag_only, [])
        bench.repair(f"New run paths ({describe(needs_run_path)})", needs_run_path, [], PROVIDED)
        bench.retag(f"retag ({describe(tag_only)})", tag_only)
        bench.show(f"show ({describe(tag_only)})", tag_only)
        if not arguments.short:
            bench.tenfold(libraries)


if __name__ == "__main__":
    main()
