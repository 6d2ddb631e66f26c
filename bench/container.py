"""Times a warm cell in a container beside the same cell on this machine.

The cell is examples/saxpy for Python 3.11. Images, environments and compiles are warm on both
sides, and `--force` makes each run go through every step.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from container_lab import IMAGE, private_docker, private_podman, toolkit_mount
from sdists import BINARY


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=["podman", "docker"], default="podman")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    start = private_docker if options.engine == "docker" else private_podman
    with start() as engine, tempfile.TemporaryDirectory() as folder:
        project = Path(__file__).resolve().parents[1] / "examples/saxpy"
        command = [str(BINARY), "build", str(project), "--python=3.11", "--cuda=13.0"]
        command.append(f"--cache-dir={folder}/cache")
        sides = {
            "host": [f"--out={folder}/host"],
            engine.name: [
                f"--out={folder}/container",
                f"--container={engine.name}",
                f"--container-image={IMAGE}",
                "--container-setup=touch /set-up",
                f"--container-mounts={toolkit_mount()}",
            ],
        }

        def seconds(*flags: str) -> float:
            begun = time.monotonic()
            variables = {**os.environ, **engine.variables}
            result = subprocess.run([*command, *flags], env=variables, capture_output=True)
            if result.returncode != 0:
                raise SystemExit(result.stderr.decode())
            return time.monotonic() - begun

        for flags in sides.values():
            seconds(*flags)
        print(f"{'median of ' + str(options.runs):20}{'host':>8}{engine.name:>8}{'more':>8}")
        for case, more in {"warm, built again": ["--force"], "up to date": []}.items():
            runs = [[seconds(*each, *more) for each in sides.values()] for _ in range(options.runs)]
            host, container = (statistics.median(side) for side in zip(*runs, strict=True))
            print(f"{case:20}{host:7.1f}s{container:7.1f}s{container - host:7.1f}s")


if __name__ == "__main__":
    main()
