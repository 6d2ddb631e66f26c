"""Calls one hook of a PEP 517 backend, in the project's folder.

Arguments: the hook, the backend, a folder for the wheel, a file for the result, then any number
of `path=FOLDER` (the backend's path) and `setting=NAME=VALUE`.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# PEP 517 keeps the project's folder off the import path, unless the project names it.
sys.path[:] = [entry for entry in sys.path if entry]


def needs_nothing_more(backend_name: str) -> bool:
    """setuptools runs all of setup.py, which imports torch, only to look for `setup_requires`."""
    from importlib import metadata
    from itertools import chain
    from pathlib import Path

    if backend_name.partition(":")[0] != "setuptools.build_meta":
        return False
    try:
        # Earlier releases also ask for `wheel`.
        if int(metadata.version("setuptools").split(".")[0]) < 71:
            return False
        scripts = chain(Path().glob("setup.cfg"), Path().rglob("*.py"))
        return not any(b"setup_requires" in f.read_bytes().replace(b"-", b"_") for f in scripts)
    except (ImportError, OSError, ValueError):
        return False


def leave_uncompressed(wheel_folder: str) -> None:
    """The wheel is written again anyway, and then compressed on all cores, and much faster."""
    import zipfile

    open_member = zipfile.ZipFile.open

    def open_stored(
        archive: zipfile.ZipFile, name: Any, mode: Any = "r", *rest: Any, **named: Any
    ) -> Any:
        is_the_wheel = str(archive.filename).startswith(f"{wheel_folder}/")
        if mode == "w" and is_the_wheel and isinstance(name, zipfile.ZipInfo):
            name.compress_type = zipfile.ZIP_STORED
        return open_member(archive, name, mode, *rest, **named)

    zipfile.ZipFile.open = open_stored  # type: ignore[method-assign, assignment]


def main(hook: str, backend_name: str, wheel_folder: str, result_file: str, *options: str) -> None:
    import importlib
    import os

    if hook == "get_requires_for_build_wheel" and needs_nothing_more(backend_name):
        open(result_file, "w").close()
        return

    paths = []
    values: dict[str, list[str]] = {}
    for option in options:
        kind, _, text = option.partition("=")
        if kind == "path":
            paths.append(os.path.abspath(text))
        else:
            name, _, value = text.partition("=")
            values.setdefault(name, []).append(value)
    settings = {name: each[0] if len(each) == 1 else each for name, each in values.items()}

    sys.path[:0] = paths
    del sys.argv[1:]
    module, _, attributes = backend_name.partition(":")
    backend = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)

    if hook == "build_wheel":
        leave_uncompressed(wheel_folder)
        lines = [backend.build_wheel(wheel_folder, settings)]
    else:
        lines = getattr(backend, hook)(settings) if hasattr(backend, hook) else []
    with open(result_file, "w", encoding="utf-8") as result:
        result.writelines(f"{line}\n" for line in lines)


main(*sys.argv[1:])
