"""Packs the program that is built, and the Python package, into a wheel, and prints its path."""

import argparse
import base64
import hashlib
import re
import zipfile
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parents[1]
CPUS = {62: "x86_64", 183: "aarch64"}  # By an ELF header's e_machine.


def licences(build: Path) -> dict[str, bytes]:
    """Ours, and those that CMake gathered."""
    folder = build / "licenses"
    for package in (ROOT / "cmake/licences.txt").read_text().splitlines():
        if not package.startswith("#") and not (folder / f"linked/{package}.txt").is_file():
            raise SystemExit(f"the licence of {package} was not found, and the wheel must carry it")
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    gathered = {str(path.relative_to(folder)): path.read_bytes() for path in files}
    return {"LICENSE": (ROOT / "LICENSE").read_bytes(), **gathered}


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


def make_wheel(build: Path, folder: Path) -> Path:
    binary = (build / "kernelwheel").read_bytes()
    (version,) = re.findall(r"PROJECT_VERSION:STATIC=(.*)", (build / "CMakeCache.txt").read_text())
    stem = f"kernelwheel-{version}"
    info, program = f"{stem}.dist-info", f"{stem}.data/scripts/kernelwheel"
    # The program is static, so it needs no C library.
    platforms = [f"{system}_{CPUS[binary[18]]}" for system in ("manylinux_2_17", "musllinux_1_1")]

    package = ROOT / "python" / "kernelwheel"
    sources = [*sorted(package.glob("*.py")), package / "py.typed"]
    members = {f"kernelwheel/{path.name}": path.read_bytes() for path in sources}
    members[program] = binary
    texts = licences(build)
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "build" / "dist")
    parser.add_argument("--build", type=Path, default=ROOT / "build" / "release")
    options = parser.parse_args()
    print(make_wheel(options.build, options.folder))
