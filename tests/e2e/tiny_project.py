"""A small project with an in-tree backend, and ways to build it and to look at the result."""

import base64
import hashlib
import json
import os
import platform
import subprocess
import textwrap
import zipfile

CPU = platform.machine()

# It packs all of tiny/, as setuptools does with package data, so leftovers there would show.
BACKEND = r"""
import base64, glob, hashlib, os, pathlib, subprocess, sys, sysconfig, zipfile

def run(*command):
    subprocess.run(command, check=True)

def build_wheel(folder, settings=None, metadata_directory=None):
    version, libraries, requires = "1.0", [], []
    tag = "cp3{0}-cp3{0}-linux_{1}".format(sys.version_info.minor, os.uname().machine)
    suffix = sysconfig.get_config_var("EXT_SUFFIX")
    scope = dict(globals(), **locals())
    exec(open("before.py").read(), scope)
    version, tag, suffix = scope["version"], scope["tag"], scope["suffix"]

    objects = []
    for source in sorted(glob.glob("csrc/*.c") + glob.glob("csrc/*.cu")):
        objects.append(source + ".o")
        compiler = ["cc", "-fPIC"]
        if source.endswith(".cu"):
            compiler = [os.environ["CUDA_HOME"] + "/bin/nvcc", "-lineinfo", "-Xcompiler", "-fPIC"]
            for arch in os.environ["TORCH_CUDA_ARCH_LIST"].replace(".", "").split(";"):
                code = "sm_{0},compute_{0}" if "PTX" in arch else "sm_{0}"
                flag = f"-gencode=arch=compute_{{0}},code=[{code}]"
                compiler.append(flag.format(arch.split("+")[0]))
        run(*compiler, "-I" + sysconfig.get_path("include"), "-c", source, "-o", objects[-1])
    if glob.glob("csrc/*.cu"):
        libraries += ["-L" + os.environ["CUDA_HOME"] + "/lib64", "-lcudart_static"]
    module = "tiny/_C" + suffix
    run("c++", "-shared", *objects, *libraries, "-o", module)

    paths = sorted(pathlib.Path("tiny").rglob("*"))
    files = {str(p): p.read_bytes() for p in paths if p.is_file()}
    info = f"tiny-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
    metadata = f"Metadata-Version: 2.1\nName: tiny\nVersion: {version}\n{needs}"
    files[f"{info}/METADATA"] = metadata.encode()
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    files[f"{info}/entry_points.txt"] = b"[console_scripts]\ntiny-answer = tiny:main\n"
    record = f"{info}/RECORD,,\n"
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        record += f"{name},sha256={digest},{len(data)}\n"
    files[f"{info}/RECORD"] = record.encode()
    wheel = f"tiny-{version}-{tag}.whl"
    with zipfile.ZipFile(os.path.join(folder, wheel), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    exec(open("after.py").read(), dict(scope, wheel=os.path.join(folder, wheel)))
    return wheel
"""

MODULE = """
#include <Python.h>
int answer(void);
static PyObject* call(PyObject* module, PyObject* none) { return PyLong_FromLong(answer()); }
static PyMethodDef methods[] = {{"answer", call, METH_NOARGS, 0}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C", 0, 0, methods};
PyMODINIT_FUNC PyInit__C(void) { return PyModuleDef_Init(&module); }
"""

# For `before`.
ABI3 = """
tag, suffix = "cp310-abi3-linux_" + os.uname().machine, ".abi3.so"
"""

KERNEL = """
__global__ void fill(int* out) { *out = 1; }
void launch(int* out) { fill<<<1, 1>>>(out); }
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    return folder


def make_project(folder, config="", before="", after="", requires=(), files=None):
    """`before` and `after` are Python, run by the backend around its work."""
    defaults = {"python": "3.12", "toolkit": "cpu"}
    head = "".join(
        f'{key} = "{value}"\n' for key, value in defaults.items() if f"{key} =" not in config
    )
    return write(
        folder,
        {
            "pyproject.toml": f"[build-system]\nrequires = {json.dumps(list(requires))}\n"
            'build-backend = "backend"\nbackend-path = ["."]\n',
            "kernelwheel.toml": head + textwrap.dedent(config),
            "backend.py": BACKEND,
            "before.py": before,
            "after.py": after,
            "csrc/module.c": MODULE,
            "csrc/answer.c": "int answer(void) { return 42; }\n",
            "tiny/__init__.py": "from ._C import answer\ndef main(): print('it is', answer())\n",
            **(files or {}),
        },
    )


def make_wheel(folder, name, version, files=None, requires=()):
    """A pure wheel, for a local index."""
    stem = f"{name.replace('-', '_')}-{version}"
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"
    members = {
        **(files or {}),
        f"{stem}.dist-info/METADATA": metadata,
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = f"{stem}.dist-info/RECORD,,\n"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, text in members.items():
            archive.writestr(member, text)
            digest = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(text)).digest()).rstrip(
                b"="
            )
            record += f"{member},sha256={digest.decode()},{len(text)}\n"
        archive.writestr(f"{stem}.dist-info/RECORD", record)
    return path


def make_venv(folder, python="3.12"):
    subprocess.run([f"python{python}", "-m", "venv", "--without-pip", folder], check=True)
    return folder / "bin" / "python"


def cells_of(result):
    return json.loads(result.stdout)["cells"]


def statuses(result):
    return [cell["status"] for cell in cells_of(result)]


def members_of(cell):
    with zipfile.ZipFile(cell["wheel"]) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def snapshot(folder):
    """Every path below the folder, with its time and contents."""
    return {
        path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in [folder, *folder.rglob("*")]
    }
