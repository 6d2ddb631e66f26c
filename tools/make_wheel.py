"""Packs build/release/kernelwheel and the Python package into a wheel, and prints its path.

The argument is the folder for it; build/dist by default.
"""

import base64
import hashlib
import platform
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parents[1]
BINARY = ROOT / "build" / "release" / "kernelwheel"
DEBIAN_LICENCES = Path("/usr/share/common-licenses")


def licences() -> dict[str, bytes]:
    """Ours, those of the libraries in the program, and the full texts that those refer to."""
    files = {"LICENSE": (ROOT / "LICENSE").read_bytes()}
    for package in (ROOT / "cmake/licences.txt").read_text().splitlines():
        if package.startswith("#"):
            continue
        path = Path("/usr/share/doc", package, "copyright")
        if not path.is_file():
            raise SystemExit(f"there is no {path}, and the wheel must carry that licence")
        files[f"linked/{package}.txt"] = path.read_bytes()
        for name in re.findall(rf"{DEBIAN_LICENCES}/([\w.-]*\w)", path.read_text()):
            if (DEBIAN_LICENCES / name).is_file():
                files[f"linked/texts/{name}"] = (DEBIAN_LICENCES / name).read_bytes()
    return files


def metadata(version: str, licence_names: list[str]) -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    headers = [
        "Metadata-Version: 2.4",
        f"Name: {project['name']}",
        f"Version: {version}",
        f"Summary: {project['description']}",
        *(f"License-File: {name}" for name in licence_names),
        *(f"Classifier: {classifier}" for classifier in project["classifiers"]),
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {requirement}" for requirement in project["dependencies"]),
        "Description-Content-Type: text/markdown",
    ]
    readme: str = project["readme"]
    return "\n".join(headers) + "\n\n" + (ROOT / readme).read_text()


def record_row(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(data)}\n"


def make_wheel(folder: Path) -> Path:
    version = subprocess.check_output([BINARY, "--version"], text=True).split()[1]
    stem = f"kernelwheel-{version}"
    info, program = f"{stem}.dist-info", f"{stem}.data/scripts/kernelwheel"
    # The program is static, so it needs no C library.
    platforms = [f"{system}_{platform.machine()}" for system in ("manylinux_2_17", "musllinux_1_1")]

    package = ROOT / "python" / "kernelwheel"
    sources = [*sorted(package.glob("*.py")), package / "py.typed"]
    members = {f"kernelwheel/{path.name}": path.read_bytes() for path in sources}
    members[program] = BINARY.read_bytes()
    texts = licences()
    members |= {f"{info}/licenses/{name}": text for name, text in texts.items()}
    members[f"{info}/METADATA"] = metadata(version, list(texts)).encode()
    tags = "".join(f"Tag: py3-none-{name}\n" for name in platforms)
    head = "Wheel-Version: 1.0\nGenerator: make_wheel.py\nRoot-Is-Purelib: false\n"
    members[f"{info}/WHEEL"] = (head + tags).encode()
    rows = "".join(record_row(name, data) for name, data in members.items())
    members[f"{info}/RECORD"] = f"{rows}{info}/RECORD,,\n".encode()

    folder.mkdir(parents=True, exist_ok=True)
    wheel = folder / f"{stem}-py3-none-{'.'.join(platforms)}.whl"
    partial = wheel.with_suffix(".partial")
    with zipfile.ZipFile(partial, "w") as archive:
        for name, data in members.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name == program else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return partial.replace(wheel)


if __name__ == "__main__":
    print(make_wheel(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "build" / "dist"))
