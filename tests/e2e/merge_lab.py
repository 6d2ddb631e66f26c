"""What the tests of `merge` and `slim` share. The compilers and the loader are real.

torch is a library whose one symbol changes with its version. The GPU's runtime is a few functions
that add up the bytes of each container that is registered, and so prove where the pointers lead.
"""

import functools
import random
import subprocess
import zipfile

import pytest
from cc_lab import program
from check_judges import gencode, pack_wheel
from release_lab import PLATFORM
from tiny_project import make_venv, make_wheel
from wheel_lab import run

TORCHES = ["2.11.0", "2.12.1", "2.13.0"]
RUNTIME = """
#include <string.h>
struct wrapper { int magic, version; const unsigned char* data; };
static long sum;
static void* handle;
long registered(void) { return sum; }
static void** add(const unsigned char* data, long size) {
  for (long i = 0; i < size; ++i) sum = (sum * 31 + data[i]) % 1000000007;
  return &handle;
}
void** __cudaRegisterFatBinary(struct wrapper* w) {
  if (*(unsigned*)w->data != 0xBA55ED50) __builtin_trap();
  return add(w->data, 16 + *(long*)(w->data + 8));
}
void** __hipRegisterFatBinary(struct wrapper* w) {
  if (memcmp(w->data, "__CLANG", 7) || (long)w->data % 4096) __builtin_trap();
  return add(w->data, 8192);
}
"""
IDLE = """__cudaRegisterFatBinaryEnd __cudaUnregisterFatBinary __cudaRegisterFunction
__cudaRegisterVar __cudaPopCallConfiguration __cudaLaunchKernel __cudaGetKernel __cudaInitModule
__hipUnregisterFatBinary __hipRegisterFunction __hipRegisterVar __hipPopCallConfiguration
hipLaunchKernel"""
MODULE = """
#include <Python.h>
int TORCH(void);
long registered(void);
int built_for = MINOR;
int torch_minor(void) { return TORCH(); }
static PyObject* who(PyObject* self, PyObject* none) {
  return Py_BuildValue("iil", PY_MINOR_VERSION, torch_minor(), registered());
}
static PyMethodDef methods[] = {{"who", who, METH_NOARGS}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C", 0, -1, methods};
PyMODINIT_FUNC PyInit__C(void) { return PyModule_Create(&module); }
"""


def torch_symbol(version):
    return f"_ZN3c103v{version.split('.')[1]}Ev"


def kernel_source(name):
    """Its table makes it many pages long, and compresses by about half."""
    numbers = ",".join(map(str, random.Random(name).choices(range(4000), k=40_000)))
    return f"""__device__ int {name}_table[] = {{{numbers}}};
        __global__ void {name}(int* out) {{ *out = {name}_table[*out]; }}"""


def unpacked(wheel, folder):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


class MergeLab:
    def __init__(self, folder):
        self.folder = folder
        self.count = 0
        self.runtime = RUNTIME + "".join(f"void {name}(void) {{}}\n" for name in IDLE.split())
        for name in ["kernels", "torch", "module", "environment"]:
            setattr(self, name, functools.cache(getattr(self, name)))

    def path(self, name):
        self.count += 1
        (self.folder / str(self.count)).mkdir()
        return self.folder / str(self.count) / name

    def link(self, name, source, *flags, compiler="gcc"):
        path = self.path(name)
        run(compiler, "-shared", "-fPIC", "-xc", "-", "-xnone", "-o", path, *flags, input=source)
        return path

    def kernels(self, name, *flags):
        """An object file. Flags that begin with --offload are for hipcc."""
        path = self.path(f"{name}.cu")
        if flags and flags[0].startswith("--offload"):
            path.write_text("#include <hip/hip_runtime.h>\n" + kernel_source(name))
            command = ["env", "HIP_PLATFORM=amd", "hipcc", "-fPIC", *flags]
        else:
            path.write_text(kernel_source(name))
            flags = flags or (*gencode("sm_80", "sm_90", "compute_90"), "--no-compress")
            command = [program("nvcc"), "-Xcompiler=-fPIC", *flags]
        run(*command, "-c", path, "-o", path.with_suffix(".o"))
        return path.with_suffix(".o")

    def torch(self, version, cuda="13.0", compiler="gcc"):
        """Its files."""
        source = f"int {torch_symbol(version)}(void) {{ return {version.split('.')[1]}; }}"
        library = self.link("libc10.so", source, "-Wl,-soname,libc10.so", compiler=compiler)
        facts = f"__all__ = ['__version__', 'cuda']\n__version__ = '{version}'\n"
        return {
            "torch/__init__.py": b"class cuda:\n    is_available = staticmethod(bool)\n",
            "torch/version.py": f"{facts}cuda: 'str | None' = {cuda!r}\nhip = '5.2'\n".encode(),
            "torch/lib/libc10.so": library.read_bytes(),
        }

    def torch_flags(self, torch, compiler="gcc"):
        library = self.path("libc10.so")
        library.write_bytes(self.torch(torch, compiler=compiler)["torch/lib/libc10.so"])
        defines = [f"-DTORCH={torch_symbol(torch)}", f"-DMINOR={torch.split('.')[1]}"]
        return [*defines, library, "-Wl,-rpath,$ORIGIN/../torch/lib"]

    def module(self, python, torch, *inputs):
        ask = "import sysconfig; print(sysconfig.get_path('include'))"
        include = run(f"python{python}", "-c", ask).stdout.strip()
        inputs = inputs or (self.kernels("first"), self.kernels("second"))
        flags = ["-g", f"-I{include}", *inputs, *self.torch_flags(torch), "-lstdc++"]
        return self.link("_C.so", MODULE + self.runtime, *flags)

    def wheel(self, folder, python, torch, *inputs, files=None, name=None, label="cu130", needs=()):
        tag = "cp" + python.replace(".", "")
        name = name or f"demo/_C.cpython-{tag[2:]}-x86_64-linux-gnu.so"
        members = {"demo/__init__.py": b"", name: self.module(python, torch, *inputs)}
        version = f"1.0+{label}torch{torch.rsplit('.', 1)[0]}"
        members |= files or {}
        return pack_wheel(folder, members, f"{tag}-{tag}-{PLATFORM}", version, ["torch", *needs])

    def matrix(self, folder, *inputs, pythons=("3.11", "3.12"), torches=TORCHES[:2], **options):
        return [self.wheel(folder, x, y, *inputs, **options) for x in pythons for y in torches]

    def environment(self, python, torch, cuda="13.0"):
        """Its interpreter."""
        interpreter = make_venv(self.path("env"), python)
        site = interpreter.parents[1] / f"lib/python{python}/site-packages"
        info = {f"torch-{torch}.dist-info/METADATA": f"Name: torch\nVersion: {torch}\n".encode()}
        for name, data in (self.torch(torch, cuda) | info).items():
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (site / name).write_bytes(data)
        return interpreter

    def torch_index(self, folder):
        for version in TORCHES:
            make_wheel(folder / "torch", "torch", version, self.torch(version))
        links = [f'<a href="{file.name}">{file.name}</a>' for file in folder.glob("torch/*.whl")]
        (folder / "torch/index.html").write_text("\n".join(links))
        return folder.as_uri()

    def say(self, wheel, python, torch, code="from demo import _C; print(_C.who())", cuda="13.0"):
        """What the code prints, or the last line of its error."""
        interpreter = self.environment(python, torch, cuda)
        site = unpacked(wheel, self.path("site"))
        (site / "torch").symlink_to(next(interpreter.parents[1].glob("lib/*/site-packages/torch")))
        result = subprocess.run([interpreter, "-c", code], cwd=site, capture_output=True, text=True)
        assert result.returncode in (0, 1), result
        return (result.stdout + result.stderr).splitlines()[-1]


@pytest.fixture(scope="session", name="merge_lab")
def merge_lab_fixture(tmp_path_factory):
    return MergeLab(tmp_path_factory.mktemp("merge"))
