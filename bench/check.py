"""Times `kernelwheel check` beside unzip, cuobjdump and `auditwheel show` on large real wheels."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from check_judges import cuobjdump
from repair_inputs import BINARY, SGLANG, download

WHEELS = [SGLANG, "sgl-kernel==0.3.21"]
ROUNDS = 2


@dataclass(order=True)
class Cost:
    seconds: float = 0
    cpu_seconds: float = 0
    peak_mib: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.seconds + other.seconds,
            self.cpu_seconds + other.cpu_seconds,
            max(self.peak_mib, other.peak_mib),
        )


def measure(command: Sequence[str | Path], must_print: str = "") -> Cost:
    """Findings make these tools fail, so their output is what shows that they did the work."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    if must_print not in text or (process.returncode != 0 and not must_print):
        raise SystemExit(f"{command[0]} failed:\n{text[-2000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure_peers(wheel: Path) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        costs = {"unzip": measure(["unzip", "-q", wheel, "-d", folder]), "cuobjdump": Cost()}
        for library in Path(folder).rglob("*.so*"):
            command = [str(cuobjdump()), "--list-elf", "--list-ptx", str(library)]
            costs["cuobjdump"] += measure(command, must_print="\n")
    costs["auditwheel show"] = measure(["auditwheel", "show", wheel], must_print="consistent")
    return costs


def main() -> None:
    print("| Wheel | Tool | Time | CPU time | Peak memory | Time over `check`'s |")
    print("|---|---|---|---|---|---|")
    for requirement in WHEELS:
        wheel = download(requirement)
        measure(["cksum", wheel])  # Into the page cache, for every tool alike.
        ours = min(measure([BINARY, "check", wheel], must_print="H100") for _ in range(ROUNDS))
        rounds = [measure_peers(wheel) for _ in range(ROUNDS)]
        peers = {tool: min(costs[tool] for costs in rounds) for tool in rounds[0]}
        rows = {
            "kernelwheel check": ours,
            **peers,
            "the three together": sum(peers.values(), Cost()),
        }
        title = f"{requirement}, {wheel.stat().st_size / 1e6:.0f} MB"
        for tool, cost in rows.items():
            print(
                f"| {title} | {tool} | {cost.seconds:.1f} s | {cost.cpu_seconds:.1f} s "
                f"| {cost.peak_mib:.0f} MiB | {cost.seconds / ours.seconds:.1f} |",
                flush=True,
            )
            title = ""


if __name__ == "__main__":
    main()
