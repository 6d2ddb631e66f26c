"""Projects, cells and toolkits for the tests of the compile cache."""

import fcntl
import functools
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from conftest import BINARY, DEV_CACHE

IN_CELL = BINARY.with_name("in_cell")
CLANG = "clang++-19"
PYPI_PARTS = [
    "nvidia-cuda-nvcc==13.0.88",
    "nvidia-nvvm==13.0.88",
    "nvidia-cuda-crt==13.0.88",
    "nvidia-cuda-runtime==13.0.96",
    "nvidia-cuda-cccl==13.0.85",
]


@functools.cache
def pypi_toolkit():
    """CUDA 13 as NVIDIA's PyPI packages lay it out."""
    folder = DEV_CACHE / "cc-toolkit-13.0"
    with open(DEV_CACHE / "cc-toolkit.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            install = ["uv", "pip", "install", "-q", "--python", sys.executable, "--no-deps"]
            subprocess.run([*install, "--target", folder, *PYPI_PARTS], check=True)
            (folder / "complete").touch()
    return folder / "nvidia" / "cu13"


@functools.cache
def toolkit():
    """The one whose nvcc is first on PATH, so that the tests can be pointed at another."""
    if not shutil.which("nvcc"):
        return pypi_toolkit()
    # nvcc itself is asked, since a script may stand for it.
    steps = run(["nvcc", "--dryrun", "-E", "-x", "cu", "/dev/null"], "/").stderr
    return Path(re.search(r"_HERE_=(.*)", steps)[1]).resolve().parent


def program(name):
    return str(toolkit() / "bin" / "nvcc") if name == "nvcc" else name


def write(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)


def run(command, cwd, env=None, status=0):
    result = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=variables(env),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
    )
    assert "a fault of its own" not in result.stderr
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result


def variables(extra):
    return {**os.environ, **{name: str(value) for name, value in (extra or {}).items()}}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


def value_of(folder, *objects):
    """Links the objects to a main() that prints `value()`, and runs that."""
    main = '#include <stdio.h>\nint value();\nint main() { printf("%d", value()); }\n'
    write(folder, {"main.cpp": main})
    run(["g++", "main.cpp", *objects, *cudart(), "-o", "main"], folder)
    return int(run(["./main"], folder).stdout)


@functools.cache
def cudart():
    (library, *_) = sorted(toolkit().glob("lib*/libcudart_static.a"))
    return [library, "-ldl", "-lpthread", "-lrt"]


class Project:
    """A folder in which `kernelwheel cc` is used alone."""

    def __init__(self, base, files):
        self.folder = base / "project"
        self.cache = base / "cache"
        self.env = {"KERNELWHEEL_CACHE_DIR": self.cache}
        self.write(files)

    def write(self, files):
        write(self.folder, files)

    def kernelwheel(self, *arguments, env=None, status=0):
        return run([BINARY, *arguments], self.folder, {**self.env, **(env or {})}, status)

    def stats(self):
        return json.loads(self.kernelwheel("cache", "stats", "--json").stdout)

    def cc(self, compiler, *arguments, env=None, status=0):
        """Returns the counter that the call raised, and keeps its output in `last`."""
        before = self.stats()
        self.last = self.kernelwheel("cc", program(compiler), *arguments, env=env, status=status)
        after = self.stats()
        names = ["hits", "misses", "uncached", "failures"]
        return "+".join(name for name in names if after[name] > before[name])

    def reason(self):
        misses = json.loads(self.kernelwheel("cache", "explain", "--json").stdout)["misses"]
        return misses[-1]["reason"]

    def value(self, *objects):
        return value_of(self.folder, *(objects or ["a.o"]))

    def entries(self):
        return sorted(path for path in self.cache.glob("compile/entries/*/*"))


class Cell:
    """A cell's folders: its staged source, its environment and its Python's headers."""

    def __init__(self, base, name, files, python=12, cuda=None, cache=None):
        self.folder = base / name
        self.source = self.folder / "source"
        self.site = self.folder / "venv" / "site"
        self.python = self.folder / "python"
        self.cache = base / "cache" if cache is None else cache
        self.cuda = cuda or ""
        write(self.source, files)
        write(self.site, {"torch/include/torch.h": "inline const char* t() { return __FILE__; }\n"})
        write(self.python, {"Python.h": f"#define PY_MINOR_VERSION {python}\n"})
        (self.folder / "temp").mkdir()
        self.includes = [f"-I{self.site}/torch/include", f"-I{self.python}"]

    def command(self, *words, jobs=4):
        return [IN_CELL, "run", self.folder, self.cache, jobs, self.cuda, *words]

    def run(self, *words, cwd=None, env=None, status=0):
        """Returns the outcome of each compile, and keeps the command's output in `last`."""
        self.last = run(self.command(*words), cwd or self.source, env, status)
        return self.outcomes()

    def start(self, *words, jobs=4, env=None):
        command = [str(word) for word in self.command(*words, jobs=jobs)]
        return subprocess.Popen(command, cwd=self.source, env=variables(env))

    def units(self):
        lines = run([IN_CELL, "tally", self.folder], self.folder).stdout.splitlines()
        return sorted(tuple(line.split("\t")) for line in lines)

    def outcomes(self):
        return [outcome for _, outcome, _ in self.units()]
