"""The fuzzers' first inputs: the unit tests' strings, the examples, and what compilers make."""

import io
import json
import re
import subprocess
import tempfile
import zipfile
import zlib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

LIBRARY = b"#include <stdio.h>\nint answer(void) { return puts(__FILE__); }\n"
KERNEL = b"__attribute__((global)) void fill(int* out) { *out = 1; }\n"
METADATA = b"Metadata-Version: 2.1\nName: p\nVersion: 1\nLicense: a\n  b\n\nVersion: in the text\n"
RECORD = b'p/a.py,sha256=47DEQpj8HBSa,0\n"p/b,""c"".py",sha256=x,1\r\np-1.dist-info/RECORD,,\n'
PYTHON_UNIT = b"""# 1 "/kernelwheel/python/Python.h" 1
typedef struct _object PyObject;
# 1 "/kernelwheel/site-packages/pybind11/a.h" 1
namespace pybind11 { PyObject* object; }
# 2 "k.cu" 2
namespace { template <int N> __attribute__((global)) void k(int* a) { a[N] = 1'0; } }
enum E { one }; auto text = R"x(a)x"; void launch() { k<1><<<1, 1>>>(0); }
extern "C" { PyObject* PyInit_k() try { launch(); return 0; } catch (...) {} }
"""


def strings_of(*patterns: str) -> list[bytes]:
    text = b"".join(path.read_bytes() for each in patterns for path in ROOT.glob(each))
    return sorted(set(re.findall(rb'"((?:[^"\\\n]|\\.)+)"', text)))


def files_of(*patterns: str) -> list[bytes]:
    return [path.read_bytes() for each in patterns for path in sorted(ROOT.glob(each))]


def run(command: str, name: str, source: bytes) -> tuple[bytes, bytes]:
    """The file that a compiler writes for the source, and what it prints."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / name).write_bytes(source)
        result = subprocess.run(
            [*command.split(), name, "-o", "out"], cwd=folder, capture_output=True, check=True
        )
        out = Path(folder) / "out"
        return out.read_bytes() if out.exists() else b"", result.stderr


def wheel(method: int, zip64: bool) -> bytes:
    members = {"METADATA": METADATA, "WHEEL": b"Tag: py3-none-any\n", "RECORD": RECORD}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in members.items():
            with archive.open(f"p-1.dist-info/{name}", "w", force_zip64=zip64) as member:
                member.write(data)
    return buffer.getvalue()


def archive(member: bytes) -> bytes:
    return b"!<arch>\n" + b"a.o/".ljust(48) + b"%-10d`\n" % len(member) + member


def deflated(data: bytes, level: int) -> bytes:
    return zlib.compress(data, level)[2:-4]


def records() -> list[bytes]:
    """A build record, an index, a job's events, and a bill of materials."""
    name, cell = "p-1+cu130-cp312-cp312-manylinux_2_28_x86_64.whl", "cp312-cu130-x86_64"
    file = {"file": name, "size": 7, "sha256": "0" * 64}
    stack = {"variant": "cu130torch2.11", "toolkit": "cu130", "torch": "2.11.0"}
    package = {**file, "name": "a", "version": "1", "build": "h0", "subdir": "noarch"}
    common = {"schema": 1, "started": 9, "inputs": {"source": "ab"}, "warnings": ["w"]}
    record = {
        **common,
        "cell": {**stack, "name": cell, "gpu_arch": ["sm_90"], "gpu_arch_is_default": True},
        "wheel": {**file, "platform": "x"},
        "tools": {"python": "3.12.1"},
        "packages": {"torch": "2.11.0"},
        "toolchain": {"gcc": [{**package, "file": "a-1-h0.conda"}]},
        "steps": [{"name": "build", "seconds": 1.5}],
        "compiles": [{"source": "k.cu", "outcome": "shared", "reason": "", "seconds": 0.5}],
    }
    build = {"cell": cell, "started": 9, "steps": [["build", 1.5]]}
    released = {
        **file,
        **stack,
        **dict.fromkeys(["summary", "url", "metadata_sha256"], "a"),
        "toolkit_is_major": False,
        "built_with_torch": "2.11.0",
        "requires_python": ">=3.9",
        "requires_torch": ["torch==2.11.*"],
        "gpus": {"sm_90": ["native", 580]},
        "target_sizes": {"sm_90": [5, 3]},
        "findings": [{"severity": "note", "member": None, "code": "a", "message": "", "hint": ""}],
        "builds": [build],
    }
    result = {"cell": cell, "status": 1, "seconds": 1, "record": record}
    values: list[object] = [
        record,
        {"schema": 1, "url": None, "wheels": [released]},
        {"event": "result", "error": None, **result},
        {"event": "step", "cell": cell, "step": "build", "tally": "t"},
        {"event": "refusal", "error": ["a", "b", "c", 0]},
        {
            "schema": 1,
            "kernel_libraries": ["k"],
            "cells": [{"python": "3.12", "torch": "2.11", "names": [cell], "binaries": {"a": "b"}}],
        },
        {"components": [{"bom-ref": "liba.so"}]},
    ]
    return [json.dumps(value).encode() + b"\n" for value in values]


def make_seeds() -> dict[str, list[bytes]]:
    """By target."""
    link = "gcc -shared -fPIC -Wl,-soname,liba.so,-rpath,/a/b,-z,noseparate-code,-z,norelro"
    libraries = [run(f"{link} {more}", "a.c", LIBRARY)[0] for more in ["", "-s", "-fuse-ld=mold"]]
    nvcc = "nvcc -gencode=arch=compute_90,code=[sm_90,compute_90]"
    fatbins = [
        run(f"{nvcc} -fatbin {more}", "k.cu", KERNEL)[0]
        for more in ["--no-compress", "-Xfatbin=-compress-all", "--compress-mode=speed"]
    ]
    hip = "clang-19 -c -nogpulib -nogpuinc --offload-arch=gfx90a:xnack- --offload-device-only"
    bundles = [run(f"{hip} {more}", "k.hip", KERNEL)[0] for more in ["", "--offload-compress"]]
    steps = "/kernelwheel/steps"
    plan = run(f"{nvcc} -c --dryrun --keep --keep-dir=/tmp", "k.cu", KERNEL)[1]
    plan = plan.replace(b"/tmp/", f"{steps}/".encode())
    plan = plan.replace(b'"out"', f'"{steps}/kernelwheel.out"'.encode())
    model = strings_of("tests/unit/model/*.cpp")
    compiles = strings_of("tests/unit/compile/*.cpp")
    sources = files_of("examples/saxpy/csrc/*")
    return {
        "zip": [wheel(method, zip64) for method in (0, 8) for zip64 in (False, True)],
        "deflate": [deflated(data, level) for data in [b"aaaa", *sources] for level in (0, 1, 9)],
        "elf": [*libraries, archive(run("gcc -c", "a.c", LIBRARY)[0])],
        "device-code": fatbins + bundles,
        "names": [
            *model,
            *strings_of("tests/unit/format/wheel_test.cpp"),
            *(RECORD, METADATA, METADATA.replace(b"\n", b"\r\n")),
            b"redis://user:pass%40@[::1]:6379/2",
            b"a 1.0 h0 noarch a-1.0-h0.conda " + b"0" * 64 + b" 7",
        ],
        "project": [
            *files_of("examples/*/pyproject.toml", "examples/**/setup.py"),
            *re.findall(rb'(?s)"""\n(.*?)"""', files_of("tests/e2e/test_init.py")[0]),
        ],
        "compiler": [
            *compiles,
            *sources,
            *plan.splitlines(),
            plan,
            PYTHON_UNIT,
            run("gcc -M", "a b$#.c", LIBRARY)[0],
            run("gcc -E", "a.c", b"#include <stddef.h>\n")[0],
            run("gcc -v -c", "a.c", LIBRARY)[1],
            b"a.cu(3): error: no\n  x\nTraceback (most recent call last):\nValueError: x\n",
        ],
        "records": records(),
        "stored": [
            b"KWC1\x28\xb5\x2f\xfd\x24\x21",
            b"\x01a\x00\x01\x02bc",
            b"\x0b\x01a\x00\x00\x01\x01\x01b\x01\x02\x03",
            b"3 hits\n1 uncached: no\n",
            b"[global]\nindex-url = https://a\nfind-links =\n  /a\n  b\n",
            b"include /etc/ld.so.c*\n/usr/lib # more\n",
            b"0::/\n1:cpu,cpuacct:/a\n",
            b"150000 100000\n",
        ],
    }
