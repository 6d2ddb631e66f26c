"""What the tests and proofs of `check` share: packing a wheel, and the vendors' own listings."""

import base64
import hashlib
import re
import subprocess
import sysconfig
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dev_cache import conda_prefix


def pack_wheel(
    folder: Path,
    members: Mapping[str, bytes | Path],
    tag: str = "py3-none-linux_x86_64",
    version: str = "1.0",
    requires: Sequence[str] = (),
) -> Path:
    """Packs a sound wheel of the project `demo`. `members` may replace WHEEL or METADATA."""
    info = f"demo-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: demo\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    files = {
        f"{info}/METADATA": metadata.encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
    }
    for name, content in members.items():
        files[name] = content.read_bytes() if isinstance(content, Path) else content
    record = f"{info}/RECORD,,\n"
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        record += f"{name},sha256={digest},{len(data)}\n"
    folder.mkdir(parents=True, exist_ok=True)
    wheel = folder / f"demo-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in {f"{info}/RECORD": record.encode(), **files}.items():
            archive.writestr(name, data)
    return wheel


def cuobjdump() -> Path:
    """From NVIDIA's package in tools/requirements.txt."""
    return Path(sysconfig.get_path("purelib")) / "nvidia" / "cu13" / "bin" / "cuobjdump"


def cuda_program(name: str, release: str, packages: Sequence[str]) -> Path:
    """A program of that CUDA release, from conda-forge."""
    prefix = conda_prefix(f"{name}-{release}", [f"{package}={release}" for package in packages])
    return prefix / "bin" / name


def nvcc(release: str) -> Path:
    packages = ["cuda-nvcc-tools", "cuda-nvcc-impl", "cuda-cudart-dev", "cuda-cudart-static"]
    return cuda_program("nvcc", release, packages)


def gencode(*targets: str) -> list[str]:
    """nvcc's flags for targets such as sm_90a and compute_80."""
    return [f"-gencode=arch=compute_{target.split('_')[1]},code={target}" for target in targets]


def cuobjdump_targets(library: Path) -> list[str]:
    """Every cubin and PTX that cuobjdump lists, in the file's order."""
    arguments = ["--list-elf", "--list-ptx", str(library)]
    result = subprocess.run([cuobjdump(), *arguments], capture_output=True, text=True)
    if "Invalid ELF" in result.stderr:
        # CUDA 13's gives up on some cubins that CUDA 12.1 linked.
        older = cuda_program("cuobjdump", "12.9", ["cuda-cuobjdump"])
        result = subprocess.run([older, *arguments], capture_output=True, text=True)
    listing = result.stdout
    found = re.findall(r"\.sm_(\d+[af]?)\.(cubin|ptx)$", listing, re.MULTILINE)
    return [f"{'sm' if kind == 'cubin' else 'compute'}_{arch}" for arch, kind in found]


def reported_targets(library: Mapping[str, Any]) -> list[str]:
    """The same from a library of `check --json`. cuobjdump leaves the `f` off a cubin's name."""
    targets = [target for unit in library["units"] for target in unit["targets"]]
    return [target.removesuffix("f") if target.startswith("sm_") else target for target in targets]
