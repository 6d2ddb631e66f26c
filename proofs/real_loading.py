"""For every library in real wheels from PyPI: `check --env` against a real dlopen.

Each wheel is installed in an environment of its own. The toolkit's stubs stand in for the driver.
Then the wheel is repaired, and each library that loaded must still load.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from dev_cache import dev_cache
from loader_judge import disagreements, loads, site_of
from repair_inputs import BINARY, download

TORCH = "torch==2.11.0"
# Each with whether it is imported after torch, and so is installed beside that alone.
WHEELS = {
    "bitsandbytes==0.50.2": True,
    "cryptography==51.0.1": False,
    "cupy-cuda13x==14.2.0": False,
    "kt-kernel==0.7.2": True,
    "nixl-cu13==1.5.2": True,
    "numpy==2.5.5": False,
    "pillow==13.0.0": False,
    "scipy==1.18.1": False,
    "sgl-deep-ep==0.1.2.post1": True,
    "sgl-kernel==0.3.21": True,
    "torchao==0.18.0": True,
    "torchvision==0.26.0": True,
}


def broken_by_repair(wheel: Path, report: Any, python: Path, after_torch: bool) -> list[str] | None:
    """Nothing if the repair refuses the wheel, as for a library that this machine lacks."""
    out = python.parents[2] / "repaired"
    command: list[str | Path] = [BINARY, "repair", "--site-packages", site_of(python), "-w", out]
    if subprocess.run([*command, wheel], capture_output=True).returncode != 0:
        return None
    install = ["uv", "pip", "install", "-q", "--no-cache", "--no-deps", "--reinstall"]
    subprocess.run([*install, "--python", python, *out.glob("*.whl")], check=True)
    worked = [each for each in report["libraries"] if each["load"] and each["load"]["ok"]]
    return [each["member"] for each in worked if not loads(each, python, after_torch)]


def use_driver_stubs(folder: Path) -> None:
    for name in ("libcuda.so", "libnvidia-ml.so"):
        for stub in Path(os.environ["CUDA_HOME"]).glob(f"lib*/stubs/{name}"):
            shutil.copy(stub, folder / f"{name}.1")
    os.environ["LD_LIBRARY_PATH"] = str(folder)


def compare(requirement: str, folder: Path) -> list[str]:
    wheel, python = download(requirement), folder / "bin/python"
    after_torch = WHEELS.get(requirement, False)
    subprocess.run(["uv", "venv", "-q", "--python=python3.12", folder], check=True)
    install: list[str | Path] = ["uv", "pip", "install", "-q", "--python", python]
    if after_torch:
        subprocess.run([*install, TORCH], check=True)
    subprocess.run([*install, wheel, *(["--no-deps"] if after_torch else [])], check=True)
    result = subprocess.run(
        [BINARY, "check", "--json", "--env", python, wheel], capture_output=True
    )
    (report,) = json.loads(result.stdout)["wheels"]
    verdicts = [library["load"] for library in report["libraries"] if library["load"]]
    found = disagreements(report, python, after_torch) if verdicts else ["no library was judged"]
    loading = sum(verdict["ok"] for verdict in verdicts)
    broken = broken_by_repair(wheel, report, python, after_torch)
    counts = [len(verdicts), loading, len(found), "refused" if broken is None else len(broken)]
    print(f"| {requirement} | {' | '.join(map(str, counts))} |", flush=True)
    found += [f"{member}: a repair broke it" for member in broken or []]
    return [f"- {requirement}, {line}" for line in found]


def main() -> int:
    print("| Wheel | Libraries | Said to load | Disagreements | Broken by a repair |")
    print("|---|--:|--:|--:|--:|")
    found = []
    for requirement in sys.argv[1:] or WHEELS:
        with tempfile.TemporaryDirectory(dir=dev_cache()) as folder:
            use_driver_stubs(Path(folder))
            found += compare(requirement, Path(folder) / "env")
    print("\n".join(found))
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
