"""Finds or installs the Pythons and the nvcc that the demo, the tests and the benchmarks need.

It prints the shell lines that put them in reach. Pythons come from conda-forge, and nvcc from
NVIDIA's packages on PyPI.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from dev_cache import conda_prefix, dev_cache, install

PYTHONS = ["3.10", "3.11", "3.12", "3.13"]
CUDA = "13.0"
CUDA_PACKAGES = "cuda-toolkit[nvcc,nvvm,crt,cccl,cudart]==13.0.2"

# Prints the interpreter's real path, if it has its headers.
PROBE = """
import os, sys, sysconfig
assert os.path.exists(sysconfig.get_path("include") + "/Python.h")
print(os.path.realpath(sys.executable))
"""


def output_of(*command: str | Path) -> str:
    """Empty if the program is missing or fails."""
    try:
        result = subprocess.run(command, capture_output=True, text=True)
    except OSError:
        return ""
    return result.stdout.strip() if result.returncode == 0 else ""


def python(version: str) -> Path:
    name = f"python{version}"
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates: list[str | Path] = [*pyenv.glob(f"versions/*/bin/{name}"), name]
    for candidate in candidates:
        if found := output_of(candidate, "-c", PROBE):
            return Path(found)
    return conda_prefix(f"python-{version}", [f"python={version}"]) / "bin" / name


def cuda_home() -> Path | None:
    """Nothing where the right nvcc is already in reach."""
    home = os.environ.get("CUDA_HOME")
    programs = ["nvcc", f"{home}/bin/nvcc"] if home else ["nvcc"]
    if all(f"release {CUDA}," in output_of(nvcc, "--version") for nvcc in programs):
        return None
    folder = dev_cache() / f"cuda-{CUDA}"
    pip = ["uv", "pip", "install", "-q", "--python", sys.executable, "--target"]
    install(f"nvcc {CUDA}", folder, *pip, folder, CUDA_PACKAGES)
    return folder / "nvidia" / "cu13"


def main() -> None:
    links = dev_cache() / "pythons"
    links.mkdir(exist_ok=True)
    for version in PYTHONS:
        link, target = links / f"python{version}", python(version)
        if link.resolve() != target.resolve():
            link.unlink(missing_ok=True)
            link.symlink_to(target)
    print(f'export PATH={shlex.quote(str(links))}:"$PATH"')
    if home := cuda_home():
        print(f"export CUDA_HOME={shlex.quote(str(home))}")
        print('export PATH="$CUDA_HOME/bin:$PATH"')


if __name__ == "__main__":
    main()
