"""Installs a wheel under a prefix of its own, so that an environment can be tested unchanged.

Arguments: the wheel, the prefix, the site-packages folder to make in it, and the environment's.
The environment's packages are linked in beside the wheel's, where $ORIGIN run paths expect them.
"""

import configparser
import sys
import zipfile
from pathlib import Path


def write_script(path: Path, body: bytes) -> None:
    path.write_bytes(f'#!/bin/sh\n"exec" "{sys.executable}" "$0" "$@"\n'.encode() + body)
    path.chmod(0o755)


def unpack(wheel: zipfile.ZipFile, prefix: Path, site: Path) -> None:
    schemes = {"purelib": site, "platlib": site, "scripts": prefix / "bin", "data": prefix}
    for member in wheel.infolist():
        top, _, rest = member.filename.partition("/")
        folder = site
        if top.endswith(".data"):
            scheme, _, member.filename = rest.partition("/")
            folder = schemes.get(scheme, prefix / "include")
        if not member.filename or member.is_dir():
            continue
        path = Path(wheel.extract(member, folder))
        if member.external_attr >> 16 & 0o111 or folder == schemes["scripts"]:
            path.chmod(0o755)
        if folder == schemes["scripts"] and path.read_bytes().startswith(b"#!python"):
            write_script(path, path.read_bytes())


def add_entry_points(site: Path, scripts: Path) -> None:
    entry_points = configparser.ConfigParser(delimiters=["="], interpolation=None)
    entry_points.optionxform = str  # type: ignore[method-assign,assignment]
    entry_points.read(site.glob("*.dist-info/entry_points.txt"), encoding="utf-8")
    for group in {"console_scripts", "gui_scripts"} & set(entry_points):
        for name, target in entry_points[group].items():
            module, _, function = target.split("[")[0].strip().partition(":")
            body = f"import sys\nfrom {module} import {function.split('.')[0]}\n"
            write_script(scripts / Path(name).name, f"{body}sys.exit({function}())\n".encode())


def link_neighbours(site: Path, environment: Path) -> None:
    for entry in environment.iterdir():
        ours = site / entry.name
        if not ours.exists() and entry.is_dir() and entry.suffix != ".dist-info":
            ours.symlink_to(entry)
        elif ours.is_dir() and entry.is_dir() and entry.name == "nvidia":
            link_neighbours(ours, entry)


def main(wheel: Path, prefix: Path, site: Path, environment: Path) -> None:
    (prefix / "bin").mkdir(parents=True)
    with zipfile.ZipFile(wheel) as archive:
        unpack(archive, prefix, site)
    add_entry_points(site, prefix / "bin")
    if environment.is_dir():
        link_neighbours(site, environment)


main(*map(Path, sys.argv[1:]))
