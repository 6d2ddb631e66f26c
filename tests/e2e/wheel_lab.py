"""Makes small libraries and wheels, and asks installers, readelf and the loader about them."""

import base64
import csv
import hashlib
import io
import json
import random
import re
import shutil
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

INFO = "demo-1.0.dist-info"
METADATA = "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n"
LINKERS = {
    "bfd": ["-fuse-ld=bfd"],
    "gold": ["-fuse-ld=gold"],
    "lld": ["-fuse-ld=lld", "-B/usr/lib/llvm-19/bin"],
    "mold": ["-B/usr/libexec/mold"],
}
LOADER = """
#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char** argv) {
  void* library = dlopen(argv[1], RTLD_NOW);
  if (!library) return fputs(dlerror(), stderr), 1;
  printf("%d", ((int (*)(void))dlsym(library, argv[2]))());
}
"""


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def record_hash(data):
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def members(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def bundled(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return sorted(n for n in archive.namelist() if ".libs/" in n and not n.endswith("/"))


def compressed_bytes(wheel, name):
    with zipfile.ZipFile(wheel) as archive:
        info = archive.getinfo(name)
    data = Path(wheel).read_bytes()[info.header_offset :]
    start = 30 + sum(struct.unpack_from("<HH", data, 26))
    return data[start : start + info.compress_size]


def assert_sound(wheel):
    """RECORD is right, and the archive is as plain as PyPI demands."""
    run("unzip", "-tq", wheel)
    contents = {name: data for name, data in members(wheel).items() if not name.endswith("/")}
    [record] = [name for name in contents if re.fullmatch(r"[^/]+\.dist-info/RECORD", name)]
    expected = [[name, record_hash(data), str(len(data))] for name, data in contents.items()]
    expected[list(contents).index(record)] = [record, "", ""]
    assert sorted(csv.reader(io.StringIO(contents[record].decode()))) == sorted(expected)

    data, offset = Path(wheel).read_bytes(), 0
    with zipfile.ZipFile(wheel) as archive:
        for info in archive.infolist():
            assert (info.header_offset, info.flag_bits & 8, info.comment) == (offset, 0, b"")
            offset += 30 + sum(struct.unpack_from("<HH", data, offset + 26)) + info.compress_size
        assert archive.start_dir == offset
    assert data[-22:-18] == b"PK\x05\x06"


def dynamic(binary, tag):
    result = run("readelf", "--all", "--wide", binary)
    assert result.stderr == ""
    return re.findall(rf"\({tag}\).*\[(.*)\]", result.stdout)


def large_library(lab, path, megabytes, **options):
    """Like a GPU library: stretches of compressed device code between ordinary ones."""
    generator = random.Random(1)
    words = [generator.randbytes(7) for _ in range(500)]
    text = b"".join(generator.choices(words, k=40000))
    blob = lab.root / "blob"
    blob.write_bytes(b"".join(generator.randbytes(800000) + text for _ in range(megabytes)))
    source = f'__asm__(".section .nv_fatbin,\\"a\\"\\n.incbin \\"{blob}\\"\\n.text");'
    return lab.library(path, source=source, **options)


class Lab:
    """Everything that it compiles lies in `build`, which `install` removes."""

    def __init__(self, root, kernelwheel):
        self.root, self.kernelwheel = root, kernelwheel
        self.build = root / "build"
        self.compiler = ["gcc"]
        self.emulator = []
        self.runs = 0

    def compile(self, path, source, *flags):
        output = self.build / path
        output.parent.mkdir(parents=True, exist_ok=True)
        run(*self.compiler, "-xc", "-", "-xnone", "-o", output, *flags, input=source)
        return output

    def library(self, path, value=1, needs=(), flags=(), source="", rpath=True):
        """libNAME.so gets `int NAME()`: `value`, plus the same function of each that it needs."""
        calls = [self.function(library) for library in needs]
        source += "".join(f"\nint {call}(void);" for call in calls)
        total = " + ".join([str(value), *(f"{call}()" for call in calls)])
        source += f"\nint {self.function(path)}(void) {{ return {total}; }}\n"
        soname = f"-Wl,-soname,{Path(path).name}"
        links = ["-Wl,--no-as-needed", *needs, *flags]
        if rpath:
            links += [f"-Wl,-rpath,{library.parent}" for library in needs]
        return self.compile(path, source, "-shared", "-fPIC", soname, *links)

    @staticmethod
    def function(path):
        return re.sub(r"\W", "_", Path(path).name.split(".")[0].removeprefix("lib"))

    def wheel(self, files, platform="linux_x86_64", metadata=METADATA, info=INFO):
        files = {
            name: data.read_bytes() if isinstance(data, Path) else data
            for name, data in files.items()
        }
        tags = "".join(f"Tag: py3-none-{tag}\n" for tag in platform.split("."))
        files[f"{info}/METADATA"] = metadata.encode()
        files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\n{tags}".encode()
        record = io.StringIO()
        rows = [[name, record_hash(data), len(data)] for name, data in files.items()]
        csv.writer(record).writerows([*rows, [f"{info}/RECORD", "", ""]])
        files[f"{info}/RECORD"] = record.getvalue().encode()
        wheel = self.root / f"{info.removesuffix('.dist-info')}-py3-none-{platform}.whl"
        with zipfile.ZipFile(wheel, "w") as archive:
            for name, data in files.items():
                entry = zipfile.ZipInfo(name, (2020, 2, 3, 4, 5, 6))
                entry.external_attr = (0o100755 if data[:4] == b"\x7fELF" else 0o100644) << 16
                archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
        return wheel

    def extension_wheel(self, *needs, **options):
        """A wheel whose demo/ext.so returns 1 plus what its libraries return."""
        return self.wheel({"demo/ext.so": self.library("ext.so", needs=needs)}, **options)

    def fresh_folder(self):
        self.runs += 1
        return self.root / f"out{self.runs}"

    def report(self, command, wheel, *flags, **options):
        if command != "show":
            flags = ("-w", self.fresh_folder(), *flags)
        document = json.loads(self.kernelwheel(command, "--json", *flags, wheel, **options).stdout)
        assert document["schema"] == 1
        [report] = document["wheels"]
        return report

    def repair(self, wheel, *flags, command="repair", **options):
        output = Path(self.report(command, wheel, *flags, **options)["output"])
        assert_sound(output)
        return output

    def refused(self, command, wheel, *flags, status=1, **options):
        """The error of a run that must fail and leave nothing."""
        folder = self.fresh_folder()
        flags = flags if command == "show" else ("-w", folder, *flags)
        result = self.kernelwheel(command, *flags, wheel, status=status, **options)
        assert not folder.exists() or not list(folder.iterdir())
        return result.stderr

    def auditwheel(self, wheel, *flags):
        folder = self.fresh_folder()
        run("auditwheel", "repair", "-w", folder, *flags, wheel)
        [output] = folder.iterdir()
        return output

    def install(self, *wheels, installer="uv"):
        """Returns the site-packages of a new environment."""
        shutil.rmtree(self.build, ignore_errors=True)
        self.prefix = self.fresh_folder()
        run(sys.executable, "-m", "venv", "--without-pip", self.prefix)
        python = ["--python", self.prefix / "bin/python"]
        if installer == "uv":
            command = ["uv", "pip", "install", "--no-cache", *python]
        else:
            command = [sys.executable, "-m", "pip", *python, "install", "--no-compile"]
        run(*command, "--no-index", "--no-deps", *wheels)
        [site] = self.prefix.glob("lib/python*/site-packages")
        return site

    def unpack(self, wheel):
        """For wheels that this machine's installers would refuse."""
        shutil.rmtree(self.build, ignore_errors=True)
        folder = self.fresh_folder()
        run("unzip", "-q", wheel, "-d", folder)
        return folder

    def call(self, library, env=None):
        loader = self.compile("loader", LOADER)
        return int(run(*self.emulator, loader, library, self.function(library), env=env).stdout)


@pytest.fixture
def lab(tmp_path, kernelwheel, monkeypatch):
    for name in ["LD_LIBRARY_PATH", "SOURCE_DATE_EPOCH", "AUDITWHEEL_PLAT"]:
        monkeypatch.delenv(name, raising=False)
    return Lab(tmp_path, kernelwheel)
