"""Builds torchsort's sources from a short config and by its own setup.py, and compares the times.

Both go through `python -m build --no-isolation` in one environment, for sm_90, with a cold compile
cache. The wheel stays in build/real/backend. `--no-peer` leaves setup.py out.
"""

import os
import resource
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from sdists import BINARY, TORCH, TORCHSORT, download_sdist

CONFIG = """\
[build-system]
requires = ["kernelwheel"]
build-backend = "kernelwheel.backend"
[project]
name = "torchsort"
version = "0.1.10"
readme = "README.md"
dynamic = ["dependencies"]
[[tool.kernelwheel.extension]]
name = "torchsort.isotonic_cpu"
sources = ["torchsort/isotonic_cpu.cpp"]
binding = "torch"
flags = { cxx = ["-fopenmp", "-ffast-math"] }
[[tool.kernelwheel.extension]]
name = "torchsort.isotonic_cuda"
sources = ["torchsort/isotonic_cuda.cu"]
binding = "torch"
"""

# The package hides a kernel module that does not load, so that is imported by name.
TRIAL = """
import torch, torchsort, torchsort.isotonic_cuda
x = torch.tensor([[8.0, 0.0, 5.0, 3.0]], dtype=torch.float64, requires_grad=True)
assert torchsort.soft_rank(x, regularization_strength=0.1).tolist() == [[4, 1, 3, 2]]
assert torch.autograd.gradcheck(lambda x: torchsort.soft_sort(x, "kl"), [x])
"""


def unpack(folder: Path) -> Path:
    with tarfile.open(download_sdist(TORCHSORT)) as archive:
        archive.extractall(folder)
    return next(folder.iterdir())


def timed(name: str, command: list[str | Path], project: Path, cache: Path) -> tuple[float, float]:
    """Wall and processor seconds."""
    variables = {"TORCH_CUDA_ARCH_LIST": "9.0", "KERNELWHEEL_CACHE_DIR": str(cache)}
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    result = subprocess.run(command, cwd=project, env=os.environ | variables, capture_output=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if result.returncode != 0:
        raise SystemExit((result.stdout + result.stderr).decode(errors="replace"))
    processor = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{name}: {wall:.2f} s, {processor:.2f} s of processor time", flush=True)
    return wall, processor


def main(scratch: Path) -> None:
    assert len(CONFIG.splitlines()) <= 20
    out = BINARY.parents[1] / "real" / "backend"
    shutil.rmtree(out, ignore_errors=True)
    maker = BINARY.parents[2] / "tools" / "make_wheel.py"
    own_wheel = subprocess.check_output([sys.executable, maker, scratch], text=True).strip()
    python = scratch / "env/bin/python"
    subprocess.run(["uv", "venv", "-q", "--python", "3.12", scratch / "env"], check=True)
    install: list[str | Path] = ["uv", "pip", "install", "-q", "--python", python]
    packages = [own_wheel, f"torch=={TORCH}", "build", "numpy", "setuptools", "wheel"]
    subprocess.run([*install, *packages], check=True)
    os.environ["PATH"] = f"{python.parent}:{os.environ['PATH']}"

    project, cache = unpack(scratch / "ours"), scratch / "cache"
    (project / "setup.py").unlink()
    (project / "pyproject.toml").write_text(CONFIG)
    build: list[str | Path] = [python, "-m", "build", "--wheel", "--no-isolation", "--outdir"]
    ours = timed("kernelwheel.backend", [*build, out], project, cache)
    timed("again, with no change", [*build, out], project, cache)
    hook = f"from kernelwheel import backend; backend.build_wheel({str(out)!r})"
    timed("again, the hook alone", [python, "-c", hook], project, cache)

    (wheel,) = out.iterdir()
    subprocess.run([BINARY, "check", wheel, "--gpu-arch", "9.0", "--env", python], check=True)
    subprocess.run([*install, wheel], check=True)
    subprocess.run([python, "-c", TRIAL], cwd=scratch, check=True)
    print(f"{wheel}: {wheel.stat().st_size / 1e6:.1f} MB, and right on the CPU", flush=True)
    if "--no-peer" not in sys.argv:
        peer = timed("setup.py", [*build, scratch / "peer"], unpack(scratch / "theirs"), cache)
        print(f"of setup.py's time: {ours[0] / peer[0]:.2f} (processor: {ours[1] / peer[1]:.2f})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
