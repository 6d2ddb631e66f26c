"""Real wheels and libraries for the benchmark and the proof of `repair`, and a judge of wheels."""

import base64
import csv
import hashlib
import os
import subprocess
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path

BINARY = Path(__file__).resolve().parents[1] / "build" / "release" / "kernelwheel"
CUBLAS = "nvidia-cublas==13.1.0.3"
SGLANG = "sglang-kernel==0.4.10"
CUBLAS_LIBRARIES = ["nvidia/cu13/lib/libcublas.so.13", "nvidia/cu13/lib/libcublasLt.so.13"]


def download(requirement: str) -> Path:
    """The project's wheel for CPython 3.12 on x86_64, from PyPI."""
    folder = Path(os.environ["KERNELWHEEL_DEV_CACHE"]) / "wheels"
    name, version = requirement.split("==")
    pattern = f"{name.replace('-', '_')}-{version}-*x86_64.whl"
    if not any(folder.glob(pattern)):
        platforms = [f"--platform=manylinux_2_{minor}_x86_64" for minor in range(17, 40)]
        command = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", str(folder)]
        wanted = ["--only-binary=:all:", "--python-version=3.12", "--platform=manylinux2014_x86_64"]
        subprocess.run([*command, *wanted, *platforms, requirement], check=True)
    return min(folder.glob(pattern))


def record_hash(archive: zipfile.ZipFile, name: str) -> str:
    digest = hashlib.sha256()
    with archive.open(name) as member:
        while piece := member.read(1 << 20):
            digest.update(piece)
    return "sha256=" + base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=")


def pack(folder: Path, name: str, files: Mapping[str, Path]) -> Path:
    """An unrepaired wheel, compressed by zlib as a build backend would."""
    info = f"{name}-1.0.dist-info"
    wheel = folder / f"{name}-1.0-py3-none-linux_x86_64.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, file in files.items():
            archive.write(file, member)
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        tag = "Root-Is-Purelib: false\nTag: py3-none-linux_x86_64"
        archive.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\n{tag}\n")
        rows = [
            f"{each.filename},{record_hash(archive, each.filename)},{each.file_size}\n"
            for each in archive.infolist()
        ]
        archive.writestr(f"{info}/RECORD", "".join(rows) + f"{info}/RECORD,,\n")
    return wheel


def cublas_user(folder: Path, libraries: Path) -> Path:
    """A wheel whose user/ext.so has `int version(void)`, which asks cuBLAS for its major."""
    source = (
        "int cublasGetProperty(int, int*);\n"
        "int version(void) { int major = 0; cublasGetProperty(0, &major); return major; }\n"
    )
    extension = folder / "ext.so"
    link = [f"-L{libraries}", "-l:libcublas.so.13", f"-Wl,-rpath,{libraries}"]
    command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", str(extension), *link]
    subprocess.run(command, input=source, text=True, check=True)
    return pack(folder, "user", {"user/ext.so": extension})


def require_sound(wheel: Path) -> None:
    """Python's zipfile must read every member, and find the hash and size that RECORD gives."""
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        [record] = [n for n in names if n.endswith(".dist-info/RECORD") and n.count("/") == 1]
        rows = {row[0]: row[1:] for row in csv.reader(archive.read(record).decode().splitlines())}
        for name in set(names) - {record}:
            if rows.get(name) != [record_hash(archive, name), str(archive.getinfo(name).file_size)]:
                sys.exit(f"{wheel}: RECORD is wrong about {name}")
