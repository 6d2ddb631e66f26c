"""The Python side of kernelwheel: a build backend, and the way to the program."""

import os
import sysconfig
from pathlib import Path

__all__ = ["find_program"]


def find_program() -> Path:
    """The kernelwheel program that was installed with this package."""
    site = Path(os.path.abspath(__file__)).parents[1]
    # With --target; below a prefix's lib/python3.N/site-packages; in this Python's own scheme.
    folders = [site / "bin", site.parent.parent.parent / "bin", Path(sysconfig.get_path("scripts"))]
    for folder in folders:
        if (folder / "kernelwheel").is_file():
            return folder / "kernelwheel"
    searched = ", ".join(map(str, folders))
    raise FileNotFoundError(f"there is no kernelwheel program in {searched}; reinstall kernelwheel")
