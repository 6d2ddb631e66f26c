"""Installs programs for tests and benchmarks, once, in the folder that ./dev keeps for them."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

# py-rattler installs conda packages where there is no micromamba.
RATTLER = """
import asyncio, sys, rattler
async def main(prefix, *specs):
    virtual = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=virtual)
    await rattler.install(records, prefix, show_progress=False)
asyncio.run(main(*sys.argv[1:]))
"""


def dev_cache() -> Path:
    return Path(os.environ["KERNELWHEEL_DEV_CACHE"])


def install(what: str, folder: Path, *command: str | Path) -> None:
    """Runs the command that fills `folder`, unless that is complete."""
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (folder / "complete").exists():
            return
        print(f"dev: installing {what}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        subprocess.run(command, check=True, stdout=sys.stderr)
        (folder / "complete").touch()


def conda_prefix(name: str, specs: list[str]) -> Path:
    """A folder with these packages of conda-forge."""
    prefix = dev_cache() / name
    if shutil.which("micromamba"):
        command = ["micromamba", "create", "-qy", "--override-channels", "-c", "conda-forge", "-p"]
    else:
        command = [
            "uv",
            "run",
            "-q",
            "--no-project",
            "--with",
            "py-rattler",
            "python",
            "-c",
            RATTLER,
        ]
    install(" ".join(specs), prefix, *command, prefix, *specs)
    return prefix
