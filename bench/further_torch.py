"""Tells what each further torch version costs a project, in environments that exist.

It needs no network. The versions are built one after another, into one cache.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from sdists import BINARY
from torches import print_further, print_profile
from usual_loop import measured

VERSION = "import importlib.metadata as m; print(m.version('torch').partition('+')[0])"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `build`.")
    parser.add_argument("project", type=Path)
    parser.add_argument("--env", action="append", required=True, help="one for each torch")
    parser.add_argument("--verify", action="store_true", help="then run --verify-cache")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and keep it")
    options, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        work = options.keep or Path(folder)
        command = [BINARY, "build", options.project, "--cache-dir", work / "cache", *flags]
        command += [f"--env={python}" for python in options.env]

        def build(out: str, *more: str) -> None:
            subprocess.run([*command, "--out", work / out, *more], check=True)

        parts = []
        for python in options.env:
            torch = subprocess.check_output([python, "-c", VERSION], text=True).strip()
            parts.append(measured(torch, lambda: build("out", f"--only=*-torch{torch}-*")))  # noqa: B023
        print_profile(work / "out")
        print_further(parts)
        if options.verify:
            measured("verifying", lambda: build("verified", "--verify-cache"))


if __name__ == "__main__":
    main()
