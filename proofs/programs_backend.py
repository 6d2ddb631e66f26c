"""The build backend of the generated projects: one library for each file in src/."""

import base64
import hashlib
import os
import platform
import subprocess
import sys
import sysconfig
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def build_library(source: Path) -> Path:
    seed = int(source.stem[1:])
    cuda = os.environ["CUDA_HOME"]
    folders = [sysconfig.get_path("include"), sysconfig.get_path("purelib") + "/include"]
    options = [f"-I{folder}" for folder in folders] + [["-O0", "-O2"][seed % 2], "-w"]
    if source.suffix == ".cu" or (source.suffix == ".cpp" and seed % 5 == 0):
        # Only PTX, and as text, so that it can be compared.
        compiler = [f"{cuda}/bin/nvcc", "-arch=compute_80", "--no-compress", "-Xcompiler=-fPIC"]
    else:
        compiler = ["gcc" if source.suffix == ".c" else "g++", "-fPIC", *["-g"] * (seed % 3 == 0)]
    objects, library = source.with_suffix(".o"), source.with_suffix(".so")
    subprocess.run([*compiler, *options, "-c", source.resolve(), "-o", objects], check=True)
    runtime = [f"-L{cuda}/lib64", f"-L{cuda}/lib", "-lcudart_static"] * (source.suffix == ".cu")
    subprocess.run(["g++", "-shared", objects, *runtime, "-o", library], check=True)
    return library


def build_wheel(folder: str, settings: object = None, metadata_directory: object = None) -> str:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        libraries = list(pool.map(build_library, sorted(Path("src").glob("*.c*"))))
    python = f"cp3{sys.version_info.minor}"
    tag = f"{python}-{python}{sys.abiflags}-linux_{platform.machine()}"
    files = {f"programs/{library.name}": library.read_bytes() for library in libraries}
    info = "programs-1.dist-info"
    files[f"{info}/METADATA"] = b"Metadata-Version: 2.1\nName: programs\nVersion: 1\n"
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    record = f"{info}/RECORD,,\n"
    name = f"programs-1-{tag}.whl"
    with zipfile.ZipFile(Path(folder) / name, "w") as wheel:
        for path, data in files.items():
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            record += f"{path},sha256={digest},{len(data)}\n"
            wheel.writestr(path, data)
        wheel.writestr(f"{info}/RECORD", record)
    return name
