"""Holds what `check --env` says of each library against a real dlopen in that environment."""

import json
import subprocess
from pathlib import Path
from typing import Any

# It leaves without running destructors, which some libraries do not survive.
OPEN = """
import ctypes, json, os, sys
libc = ctypes.CDLL(None)
libc.dlopen.restype, libc.dlerror.restype = ctypes.c_void_p, ctypes.c_char_p
for path, is_global in json.loads(sys.argv[1]):
    if not libc.dlopen(path.encode(), os.RTLD_NOW | (os.RTLD_GLOBAL if is_global else 0)):
        os.write(1, b"refused: " + libc.dlerror())
        break
os._exit(0)
"""


def site_of(python: Path) -> Path:
    return next(python.parents[1].glob("lib/python*/site-packages"))


def refusal(python: Path, steps: list[tuple[str, bool]]) -> str:
    """What dlopen says in a new process; empty if each step loads."""
    site = site_of(python)
    paths = [(str(site / name), is_global) for name, is_global in steps]
    result = subprocess.run(
        [python, "-Ic", OPEN, json.dumps(paths)], capture_output=True, text=True, timeout=600
    )
    return result.stdout.partition("refused: ")[2] or ("it crashed" if result.returncode else "")


def steps_for(library: Any, after_torch: bool, in_order: bool = True) -> list[tuple[str, bool]]:
    torch = [("torch/lib/libtorch_global_deps.so", True), ("torch/lib/libtorch_python.so", False)]
    before = [(step["file"], step["global"]) for step in library["load"]["after"] if in_order]
    return [*(torch if after_torch else []), *before, (library["member"], False)]


def loads(library: Any, python: Path, after_torch: bool) -> bool:
    return not refusal(python, steps_for(library, after_torch))


def disagreements(report: Any, python: Path, after_torch: bool = False) -> list[str]:
    """The wheel is installed. A library that is said to need others first must fail alone."""
    found = []
    for library in report["libraries"]:
        verdict, name = library["load"], library["member"]
        if verdict is None:
            continue
        said = refusal(python, steps_for(library, after_torch))
        if verdict["ok"] == bool(said):
            found.append(f"{name}: check says {verdict['fault'] or 'ok'}; dlopen {said or 'ok'}")
        elif verdict["after"] and not refusal(python, steps_for(library, after_torch, False)):
            found.append(f"{name}: check says only after {verdict['after']}; dlopen needs nothing")
    return found
