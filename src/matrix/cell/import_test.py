"""Imports an installed wheel's modules, each in a process of its own.

Arguments: the wheel, the folder that it is installed in, a file for the findings, "torch" or "",
the toolkit's stub of the driver or "", then the modules, or "*" to find them in the wheel.
Each finding is a line: `failed TEXT`, `warning TEXT` or `cuda_available`.
"""

from __future__ import annotations

import ctypes
import importlib
import mmap
import os
import signal
import sys
import traceback
import zipfile
from pathlib import Path

NOT_THE_LIBRARY = {"test", "tests", "benchmarks", "examples", "docs", "setup", "conftest"}
DRIVER = "libcuda.so.1"


def defines_module(library: Path, name: str) -> bool:
    if library.stat().st_size == 0:
        return False
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        return data.find(f"PyInit_{name}\0".encode()) >= 0


def modules_of(wheel: str, site: Path) -> list[str]:
    """The top-level packages and modules, then the extension modules."""
    packages, extensions = set(), set()
    with zipfile.ZipFile(wheel) as archive:
        members = [name.split("/") for name in archive.namelist()]
    for parts in members:
        if parts[0].endswith(".data") and parts[1] in ("purelib", "platlib"):
            parts = parts[2:]
        names = [*parts[:-1], parts[-1].split(".")[0]] if parts else [""]
        if not all(map(str.isidentifier, names)) or names[0] in NOT_THE_LIBRARY:
            continue
        if parts[1:] == ["__init__.py"] or parts == [f"{names[0]}.py"]:
            packages.add(names[0])
        elif parts[-1].endswith(".so") and defines_module(site.joinpath(*parts), names[-1]):
            extensions.add(".".join(names))
    return sorted(packages) + sorted(extensions)


def try_import(name: str, site: Path, stub: str) -> str:
    """The finding, if there is one."""
    try:
        module = importlib.import_module(name)
    except BaseException as error:
        traceback.print_exc()
        if f"{DRIVER}: cannot open" not in str(error):
            return f"failed import {name}: {type(error).__name__}: {error}"
        if not stub:
            return f"warning whether {name} imports is unknown: it needs {DRIVER}, the driver"
        ctypes.CDLL(stub, ctypes.RTLD_GLOBAL)
        print(f"there is no driver here; importing {name} with its stub")
        return try_import(name, site, "")
    file = getattr(module, "__file__", None)
    if file and site not in Path(file).parents:
        return f"failed import {name}: it came from {file}, not from the wheel"
    return ""


def main(wheel: str, site: str, findings_file: str, torch: str, stub: str, *names: str) -> None:
    def report(finding: str) -> None:
        with open(findings_file, "a", encoding="utf-8", errors="replace") as findings:
            findings.write(finding.replace("\n", " ") + "\n")

    # As its users do, and once for all the children.
    torch_module = importlib.import_module(torch) if torch else None
    modules = modules_of(wheel, Path(site)) if names == ("*",) else names
    if names and not modules:
        report("warning the wheel has no module to import; name one in test-import")
    for name in modules:
        print("import", name)
        # Variants of one extension may clash in one process, and any may crash it.
        child = os.fork()
        if child == 0:
            report(try_import(name, Path(site), stub))
            os._exit(0)
        status = os.waitpid(child, 0)[1]
        if os.WIFSIGNALED(status):
            report(f"failed import {name}: {signal.Signals(os.WTERMSIG(status)).name}")
        elif status != 0:
            report(f"failed import {name}: the process exited with {os.WEXITSTATUS(status)}")
    if torch_module and torch_module.cuda.is_available():
        report("cuda_available")


main(*sys.argv[1:])
# Taking torch down takes a quarter as long as importing it. The output is unbuffered.
os._exit(0)
