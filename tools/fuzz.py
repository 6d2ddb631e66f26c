"""Runs the libFuzzer targets of tests/fuzz, which `./dev fuzz` has built.

Each corpus grows in build/fuzz/corpus from run to run. An input that fails is kept in
build/fuzz/findings, beside the target's log.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz_seeds import make_seeds

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "fuzz"
PROGRAM = BUILD / "fuzz"


def fuzz(target: str, seeds: list[bytes], seconds: int) -> bool:
    corpus, findings = BUILD / "corpus" / target, BUILD / "findings"
    for folder in (corpus, findings):
        folder.mkdir(parents=True, exist_ok=True)
    log = findings / f"{target}.log"
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as output:
        (first := Path(scratch) / "seeds").mkdir()
        for index, seed in enumerate(seeds):
            (first / str(index)).write_bytes(seed)
        options = [f"-max_total_time={seconds}", "-timeout=60", "-print_final_stats=1"]
        # libFuzzer's default, which it drops for a program with a mutator of its own.
        options.append("-len_control=100")
        options.append(f"-artifact_prefix={findings}/{target}-")
        result = subprocess.run(
            [PROGRAM, *options, corpus, first],
            env={**os.environ, "FUZZ_TARGET": target, "TMPDIR": scratch},
            stdout=output,
            stderr=output,
        )
    text = log.read_text(errors="replace")
    runs = "".join(re.findall(r"number_of_executed_units: (\d+)", text)) or "0"
    verdict = "no finding" if result.returncode == 0 else f"FAILED, see {log}"
    print(f"{target:16} {int(runs):>11,} inputs  {verdict}", flush=True)
    for kept in re.findall(r"Test unit written to (.*)", text):
        print(f"  again: FUZZ_TARGET={target} {PROGRAM} {kept}", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="default: all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target (600)")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    known = subprocess.check_output([PROGRAM], env={}, text=True).split()
    if unknown := set(arguments.targets) - set(known):
        parser.error(f"no target {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    seeds = make_seeds()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = pool.map(
            lambda target: fuzz(target, seeds[target], arguments.seconds),
            arguments.targets or known,
        )
        return 0 if all(list(passed)) else 1


if __name__ == "__main__":
    sys.exit(main())
