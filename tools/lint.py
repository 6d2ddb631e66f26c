"""Runs the linters and the type checker on the given files, or on the whole project.

clang-tidy is slow, so a pass is remembered under a hash of all that it depends on.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from structure import structure_faults

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "sanitize"
PASSES = Path(os.environ["KERNELWHEEL_DEV_CACHE"]) / "clang-tidy"


def output_of(command: list[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=ROOT).stdout


def passes(command: list[str], files: list[str]) -> bool:
    return not files or subprocess.run(command + files, cwd=ROOT).returncode == 0


def tidy_key(command: list[str], settings: str) -> str:
    """Hashes the settings, the flags, and every file that the unit reads."""
    flags = command[1 : command.index("-o")]
    rule = output_of(["clang++-19", *flags, "-M", command[-1]])
    digest = hashlib.sha256((settings + " ".join(flags).replace(str(ROOT), "")).encode())
    for name in shlex.split(rule.replace("\\\n", " "))[1:]:
        digest.update(name.replace(str(ROOT), "").encode() + (ROOT / name).read_bytes())
    return digest.hexdigest()


def tidy(sources: list[str]) -> bool:
    """Checks each unit of the build that is one of the sources, or includes one."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {entry["file"]: shlex.split(entry["command"]) for entry in entries}
    unit_of = {}
    for unit in commands:
        is_unified = "UnifiedSource" in Path(unit).name
        parts = re.findall('"(.*)"', Path(unit).read_text()) if is_unified else [unit]
        unit_of.update({(ROOT / part).resolve(): unit for part in parts})
    wanted = {unit_of[ROOT / source] for source in sources}
    settings = output_of(["clang-tidy-22", "--version"]) + (ROOT / ".clang-tidy").read_text()
    PASSES.mkdir(parents=True, exist_ok=True)

    def tidy_one(source: str) -> bool:
        stamp = PASSES / tidy_key(commands[source], settings)
        if stamp.exists():
            return True
        command = [
            "clang-tidy-22",
            "--quiet",
            f"--config-file={ROOT}/.clang-tidy",
            "-p",
            str(BUILD),
            source,
        ]
        result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
            return False
        stamp.touch()
        return True

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(tidy_one, [unit for unit in commands if unit in wanted])))


def main(arguments: list[str]) -> int:
    paths = [argument for argument in arguments if argument != "--fix"]
    listed = output_of(["git", "ls-files", "--cached", "--others", "--exclude-standard", *paths])
    files = [name for name in listed.splitlines() if (ROOT / name).is_file()]
    if not files:
        print(f"lint: no files match {' '.join(paths)}", file=sys.stderr)
        return 2
    cpp = [name for name in files if name.endswith((".cpp", ".h", ".cu", ".cuh"))]
    units = [name for name in cpp if name.endswith(".cpp") and not name.startswith("examples/")]
    python = [name for name in files if name.endswith(".py")]
    typed = [name for name in python if not name.startswith("tests/")]
    shell = [name for name in files if name in ("dev", ".ci/run") or name.endswith(".sh")]

    if "--fix" in arguments:
        passes(["clang-format-19", "-i"], cpp)
        passes(["ruff", "check", "--quiet", "--fix-only"], python)
        passes(["ruff", "format", "--quiet"], python)
    faults = structure_faults(ROOT / "src")
    print(*faults, sep="\n", end="\n" if faults else "")
    results = {
        "structure": not faults,
        "clang-format": passes(["clang-format-19", "--dry-run", "-Werror"], cpp),
        "ruff check": passes(["ruff", "check", "--quiet"], python),
        "ruff format": passes(["ruff", "format", "--quiet", "--diff"], python),
        "mypy": passes(["mypy", "--no-error-summary"], typed),
        "shellcheck": passes(["shellcheck"], shell),
        "clang-tidy": tidy(units),
    }
    failed = [name for name, passed in results.items() if not passed]
    print(f"lint: {', '.join(failed)} failed" if failed else f"lint: {len(files)} files are clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
