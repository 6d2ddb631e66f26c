"""Real source packages from PyPI, and the command that builds their matrix."""

import hashlib
import json
import os
import re
import subprocess
import urllib.parse
import urllib.request
from collections import Counter
from pathlib import Path
from typing import Any

BINARY = Path(__file__).resolve().parents[1] / "build" / "release" / "kernelwheel"
PYTHONS = ["3.11", "3.12", "3.13"]
TORCH = "2.11.0"
CAUSAL_CONV1D = "causal_conv1d-1.7.0.tar.gz"
TORCHSORT = "torchsort-0.1.10.tar.gz"
SDISTS = {
    "causal-conv1d": CAUSAL_CONV1D,
    "fast-hadamard-transform": "fast_hadamard_transform-1.1.0.tar.gz",
    "flash-attn": "flash_attn-2.8.3.post2.tar.gz",
    "gsplat": "gsplat-1.5.3.tar.gz",
    "torch-memory-saver": "torch_memory_saver-0.0.10.tar.gz",
    "torch-scatter": "torch_scatter-2.1.2.tar.gz",
    "torch-spline-conv": "torch_spline_conv-1.2.2.tar.gz",
    "torchsort": TORCHSORT,
}
# Without it, causal-conv1d's setup.py downloads a prebuilt wheel.
FORCE_BUILD = {"CAUSAL_CONV1D_FORCE_BUILD": "TRUE"}


def download_sdist(file: str) -> Path:
    """Not through pip, which would run the sdist's backend to read its metadata."""
    path = Path(os.environ["KERNELWHEEL_DEV_CACHE"]) / "sdists" / file
    if path.exists():
        return path
    index = os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple").rstrip("/")
    page = f"{index}/{re.split('-[0-9]', file)[0].replace('_', '-')}/"
    listing = urllib.request.urlopen(page).read().decode()
    link = re.search(rf'href="([^"#]*{re.escape(file)})#sha256=(\w+)"', listing)
    if link is None:
        raise SystemExit(f"{page} does not list {file}")
    data = urllib.request.urlopen(urllib.parse.urljoin(page, link[1])).read()
    if hashlib.sha256(data).hexdigest() != link[2]:
        raise SystemExit(f"{file} does not match its hash")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    return path


def are_environments(pythons: list[str]) -> bool:
    """Whether they are paths of interpreters, and not versions."""
    return "/" in pythons[0]


def python_flags(pythons: list[str]) -> list[str]:
    flag = "--env" if are_environments(pythons) else "--python"
    return [f"{flag}={python}" for python in pythons]


def build_matrix(project: Path, pythons: list[str], *flags: str | Path) -> list[dict[str, Any]]:
    """The cells of `kernelwheel build --json`."""
    axes = [*python_flags(pythons), "--torch", TORCH, "--cuda", "13.0"]
    command = [BINARY, "build", project, "--json", *axes, *flags]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    cells: list[dict[str, Any]] = json.loads(output)["cells"]
    return cells


def device_passes(cells: list[dict[str, Any]]) -> int:
    """How often cicc ran, in a build with --profile."""
    trace = json.loads((Path(cells[0]["wheel"]).parents[1] / "trace.json").read_text())
    return sum(": cicc " in event["name"] for event in trace["traceEvents"])


def compiles_by_source(cells: list[dict[str, Any]]) -> Counter[str]:
    """How often each file was really compiled when these cells were built."""
    counts: Counter[str] = Counter()
    for cell in cells:
        record = json.loads(Path(cell["wheel"]).with_name("build-record.json").read_text())
        for unit in record["compiles"]:
            counts[unit["source"]] += unit["outcome"] != "shared"
    return counts
