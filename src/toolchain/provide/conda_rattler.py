"""Chooses or installs conda packages with py-rattler.

Arguments: `solve SUBDIR FILE SPEC...` writes the file, and `install SUBDIR FILE PREFIX` reads it.
It has a line for each package: name, version, build, subdir, file, SHA-256 and size.
The channel is in KERNELWHEEL_CHANNEL, since it may hold a password.
"""

from __future__ import annotations

import asyncio
import base64
import importlib
import os
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

rattler = importlib.import_module("rattler")
CACHE = Path(os.environ["CONDA_PKGS_DIRS"].split(",")[0]) / "rattler"

# In a header, the password stays out of rattler's messages and of the files that it writes.
URL = urlsplit(os.environ["KERNELWHEEL_CHANNEL"])
LOGIN, _, HOST = URL.netloc.rpartition("@")
CHANNEL = URL._replace(netloc=HOST).geturl()
BASIC = base64.b64encode(unquote(LOGIN if ":" in LOGIN else f"{LOGIN}:").encode()).decode()
CLIENT = rattler.Client(headers={"Authorization": f"Basic {BASIC}"}) if LOGIN else None


async def solve(subdir: str, file: str, *specs: str) -> None:
    system = {"__glibc": os.environ["CONDA_OVERRIDE_GLIBC"], "__linux": "4.18", "__unix": "0"}
    records = await rattler.solve(
        [CHANNEL],
        specs,
        gateway=rattler.Gateway(CACHE / "repodata", client=CLIENT),
        platforms=[subdir, "noarch"],
        virtual_packages=[
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
            )
            for name, version in system.items()
        ],
    )
    with open(file, "w", encoding="utf-8") as solution:
        for each in records:
            place = (each.subdir, each.file_name, each.sha256.hex(), each.size)
            print(each.name.normalized, each.version, each.build, *place, file=solution)


def record_of(line: str) -> object:
    name, version, build, subdir, file, sha256, size = line.split()
    package = rattler.PackageRecord(
        name,
        version,
        rattler.BuildString(build),
        0,
        subdir,
        sha256=bytes.fromhex(sha256),
        size=int(size),
    )
    return rattler.RepoDataRecord(package, file, f"{CHANNEL}/{subdir}/{file}", CHANNEL)


async def install(subdir: str, file: str, prefix: str) -> None:
    await rattler.install(
        [record_of(line) for line in Path(file).read_text(encoding="utf-8").splitlines()],
        prefix,
        cache_dir=CACHE / "packages",
        platform=rattler.Subdir(subdir),
        show_progress=False,
        client=CLIENT,
    )


def main(action: str, *arguments: str) -> None:
    status = 0
    try:
        asyncio.run(solve(*arguments) if action == "solve" else install(*arguments))
    except Exception as error:
        print(error, flush=True)
        status = 1
    # rattler's own threads may still call into Python while it shuts down.
    os._exit(status)


main(*sys.argv[1:])
