"""Small projects for kernelwheel's own backend, and stand-ins for what cannot be installed."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from conftest import ROOT
from tiny_project import MODULE, write

# So that each test names its own toolkit and architectures.
NO_TOOLKIT = dict.fromkeys(
    [
        *("CUDA_HOME", "CUDA_PATH", "ROCM_HOME", "ROCM_PATH", "MUSA_HOME"),
        *("TORCH_CUDA_ARCH_LIST", "PYTORCH_ROCM_ARCH", "MUSA_ARCH", "BUILD_WITHOUT_SHA"),
        *("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS"),
    ]
)

HEAD = '[build-system]\nrequires = ["kernelwheel"]\nbuild-backend = "kernelwheel.backend"\n'


def own_project(folder, extension="", tool="", metadata="", files=None, binding="python"):
    """The package `tiny`, whose `_C.answer()` is 42."""
    version = "" if "version" in metadata else 'version = "1.0"\n'
    config = (
        f'{HEAD}[project]\nname = "tiny"\n{version}{metadata}\n[tool.kernelwheel]\n{tool}\n'
        '[[tool.kernelwheel.extension]]\nname = "tiny._C"\nsources = ["csrc"]\n'
        f'binding = "{binding}"\n{extension}\n'
    )
    defaults = {
        "pyproject.toml": config,
        "csrc/module.c": MODULE if binding != "none" else None,
        "csrc/answer.c": "int answer(void) { return 42; }\n",
        "tiny/__init__.py": "from ._C import answer\ndef main(): print('it is', answer())\n",
    }
    chosen = {**defaults, **(files or {})}
    return write(folder, {name: text for name, text in chosen.items() if text is not None})


def copy_example(name, folder):
    return Path(shutil.copytree(ROOT / "examples" / name, folder))


class Built:
    """What one call of the wheel hook left."""

    def __init__(self, result, out):
        self.log = result.stderr
        self.wheel = out / result.stdout.strip()
        line = next(line for line in self.log.splitlines() if "kernelwheel: building" in line)
        self.folder = Path(line.split(" in ", 1)[1])
        with zipfile.ZipFile(self.wheel) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}

    def compiled(self):
        return sorted(x.split("] compile ")[1] for x in self.log.splitlines() if "] compile " in x)

    def command(self, source):
        entries = json.loads((self.folder / "compile_commands.json").read_text())
        (entry,) = (each for each in entries if each["file"].endswith(source))
        return entry["arguments"]

    def dynamic_section(self):
        (library,) = (name for name in self.members if name.endswith(".so"))
        return subprocess.check_output(["readelf", "-d", self.folder / "lib" / library], text=True)


def run_hook(kernelwheel, project, *settings, hook="wheel", python=None, env=None, status=0):
    """The hook as the Python package calls it. A wheel comes back as a Built."""
    out = project.parent / "dist"
    result = kernelwheel(
        *("backend", hook, "--python", python or sys.executable, "--out", out),
        *(f"--setting={setting}" for setting in settings),
        cwd=project,
        env={**NO_TOOLKIT, **(env or {})},
        status=status,
    )
    return Built(result, out) if hook == "wheel" and status == 0 else result


def git(project, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=project, text=True).strip()


def commit_all(project):
    """Returns the short sha."""
    git(project, "init", "-q")
    git(project, "add", "-A")
    git(project, "commit", "-qm", "All")
    return git(project, "rev-parse", "HEAD")[:7]


def uv_install(python, *arguments):
    subprocess.run(["uv", "pip", "install", "-q", "--python", python, *arguments], check=True)


def write_program(path, body):
    """A Python script that first adds its arguments to calls.jsonl, in its toolkit."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"#!{sys.executable}\nimport json, os, sys\nwords = sys.argv[1:]\n"
        "root = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))\n"
        "open(root + '/calls.jsonl', 'a').write(json.dumps(words) + '\\n')\n" + body
    )
    path.chmod(0o755)


def calls_of(root):
    return [json.loads(line) for line in (root / "calls.jsonl").read_text().splitlines()]


def empty_libraries(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        command = ["cc", "-shared", "-xc", "/dev/null", f"-Wl,-soname,lib{name}.so", "-o"]
        subprocess.run([*command, folder / f"lib{name}.so"], check=True)


# Debian's hipcc, with AMD's architectures in the place of those that only Hygon's knows.
DTK_HIPCC = """
twins = {"gfx926": "gfx900", "gfx928": "gfx908", "gfx936": "gfx90a", "gfx938": "gfx1030"}
for theirs, ours in twins.items():
    words = [word.replace("arch=" + theirs, "arch=" + ours) for word in words]
os.environ.pop("ROCM_PATH", None)
os.execv("/usr/bin/hipcc", ["hipcc", *words])
"""

# Changes the files after its one flag in place, as hipify-perl and musify-text do.
TRANSLATOR = """
for name in words[1:]:
    text = open(name).read()
    open(name, "w").write(text.replace("cuda_runtime.h", "HEADER").replace("cuda", "PREFIX"))
"""


def add_translator(path, header, prefix):
    write_program(path, TRANSLATOR.replace("HEADER", header).replace("PREFIX", prefix))


def stand_in_dtk(root, files=None, hipcc="bin/hipcc"):
    write_program(root / hipcc, DTK_HIPCC)
    return write(root, files or {".dtk_version": "DTK-26.04-rc4\n"})


# Clang compiles the host's side as CUDA. The architecture only reaches a section of MUSA's name.
MCC = """
if words == ["--version"]:
    sys.exit(print("clang version 14.0.0\\nmcc version VERSION"))
archs = [word.split("=")[1] for word in words if word.startswith("--offload-arch=")]
words = [word for word in words if not word.startswith("--offload-arch=")]
if "LANGUAGE" in words:
    side = "--cuda-host-only"
    if "--cuda-device-only" in words:
        side = "-D__MUSA_ARCH__=" + archs[0][3:] + "0"
    words = ["cuda" if word == "LANGUAGE" else word for word in words]
    words += ["-nocudainc", "-nocudalib", "--cuda-path=/nonexistent", side]
    words += ["--cuda-gpu-arch=sm_70", "-w", '-DMUSA_TARGETS="' + " ".join(archs) + '"']
os.execvp("clang++-19", ["clang++-19", *words])
"""

MUSA_RUNTIME = """
#pragma once
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
struct dim3 { unsigned x; constexpr dim3(unsigned x = 1) : x(x) {} };
extern const __device__ dim3 blockIdx, blockDim, threadIdx;
typedef void* musaStream_t;
extern "C" int musaSetDevice(int), musaGetLastError();
inline int cudaConfigureCall(dim3, dim3, unsigned long = 0, void* = nullptr) { return 0; }
extern "C" inline int cudaSetupArgument(const void*, unsigned long, unsigned long) { return 0; }
extern "C" inline int cudaLaunch(const void*) { return 0; }
__attribute__((used)) inline void* keep[] = {(void*)cudaSetupArgument, (void*)cudaLaunch};
__attribute__((used, section(".mt_fatbin"))) static const char targets[] = MUSA_TARGETS;
"""


def stand_in_clang(path, language, version):
    """A program, as the real one is: the launcher stores nothing that a script compiled."""
    script = path.with_suffix(".py")
    body = MCC.replace("VERSION", version).replace("LANGUAGE", language)
    write_program(script, body.replace("mcc", path.name))
    main = f'#include <unistd.h>\nint main(int n, char** v) {{ return execv("{script}", v); }}'
    subprocess.run(["cc", "-xc", "-", "-o", path], input=main, text=True, check=True)


def stand_in_musa(root, version="4.3.0"):
    stand_in_clang(root / "bin/mcc", "musa", version)
    runtime = "int musaSetDevice(int d) { return 0; }\nint musaGetLastError(void) { return 0; }\n"
    write(root, {"include/musa_runtime.h": MUSA_RUNTIME, "runtime.c": runtime})
    empty_libraries(root / "lib", "musa")
    command = ["cc", "-shared", "-fPIC", "runtime.c", "-Wl,-soname,libmusart.so"]
    subprocess.run([*command, "-o", "lib/libmusart.so"], cwd=root, check=True)
    return root


def stand_in_torch(site, version, cuda=None, hip=None):
    """Its version, its ABI's names and empty libraries."""
    abi = "_GLIBCXX_USE_CXX11_ABI = False\n_PYBIND11_COMPILER_TYPE = '_gcc'\n"
    files = {
        f"torch-{version}.dist-info/METADATA": f"Name: torch\nVersion: {version}\n",
        "torch/__init__.py": "from . import _C\n",
        "torch/_C.py": abi + "_PYBIND11_STDLIB = '_libstdcpp'\n_PYBIND11_BUILD_ABI = None\n",
        "torch/version.py": f"cuda = {cuda!r}\nhip = {hip!r}\n",
    }
    write(site, files)
    names = "c10 torch torch_cpu torch_python c10_hip torch_hip"
    empty_libraries(site / "torch/lib", *names.split())
    return site / "torch"
