"""`merge`, judged by the loader, by cuobjdump and ROCm's bundler, and by qemu."""

import itertools
import json
import resource
import signal
import subprocess

import pytest
from cc_lab import program
from check_judges import cuobjdump_targets, gencode, pack_wheel
from conftest import BINARY
from merge_lab import TORCHES, merge_lab_fixture, unpacked  # noqa: F401
from packaging.requirements import Requirement
from packaging.tags import Tag
from packaging.utils import parse_wheel_filename
from wheel_lab import assert_sound, dynamic, members, run

CELLS = list(itertools.product(["3.11", "3.12"], TORCHES[:2]))
HIP = ("--offload-arch=gfx906", "--offload-arch=gfx90a")


@pytest.fixture
def merge(kernelwheel, tmp_path):
    def run(wheels, *flags):
        report = json.loads(kernelwheel("merge", *wheels, "-w", "one", "--json", *flags).stdout)
        assert_sound(tmp_path / report["output"])
        return tmp_path / report["output"], " ".join(report["notes"])

    return run


def requirements(wheel):
    (text,) = [data.decode() for name, data in members(wheel).items() if "METADATA" in name]
    return [Requirement(x.split(": ")[1]) for x in text.splitlines() if "Requires-Dist" in x]


def test_each_cell_loads_its_own_library_and_the_same_kernels(merge_lab, merge, tmp_path):
    wheels = merge_lab.matrix(tmp_path / "in")
    merged, notes = merge(wheels)
    assert notes == ""
    for wheel, cell in zip(wheels, CELLS, strict=True):
        assert merge_lab.say(merged, *cell) == merge_lab.say(wheel, *cell)
        assert merge_lab.say(merged, *cell).startswith(f"({cell[0][2:]}, {cell[1][2:4]}, ")
    assert merged.stat().st_size < 1.25 * wheels[0].stat().st_size
    assert sum(map(len, members(merged).values())) < 1.5 * sum(
        map(len, members(wheels[0]).values())
    )

    site = unpacked(merged, tmp_path / "site")
    (kernels,) = site.glob("demo.kernels/*")
    original = cuobjdump_targets(merge_lab.module(*CELLS[0]))
    assert cuobjdump_targets(kernels) == original
    for copy in site.glob("demo/.merged-*"):
        assert kernels.name in dynamic(copy, "NEEDED")
    assert dynamic(kernels, "SONAME") == [kernels.name]

    before = merged.read_bytes()
    assert merge(wheels[::-1], "-j1")[0].read_bytes() == before


def test_tags_and_requirements_admit_exactly_what_is_inside(merge_lab, merge, tmp_path):
    wheels = merge_lab.matrix(tmp_path, pythons=["3.12"], torches=TORCHES[::2])
    wheels += merge_lab.matrix(tmp_path, pythons=["3.11"], torches=TORCHES[:1], needs=["tomli"])
    merged, _ = merge(wheels)
    _, version, _, tags = parse_wheel_filename(merged.name)
    assert str(version) == "1.0+cu130"
    platform = next(iter(tags)).platform
    assert [n for n in range(9, 16) if Tag(f"cp3{n}", f"cp3{n}", platform) in tags] == [11, 12]

    def admitted(python):
        own = [x for x in requirements(merged) if x.marker.evaluate({"python_version": python})]
        torches = ["2.10.0", "2.11.0", "2.12.0", "2.13.1+cu130", "2.14.0"]
        return [x.name for x in own], list(own[0].specifier.filter(torches))

    assert admitted("3.11") == (["torch", "tomli"], ["2.11.0"])
    assert admitted("3.12") == (["torch"], ["2.11.0", "2.13.1+cu130"])


WAYS = {
    "ctypes": "print(ctypes.c_int.in_dll(ctypes.CDLL(spec.origin), 'built_for').value)",
    "global": "ctypes.CDLL(spec.origin, os.RTLD_GLOBAL); print(ctypes.CDLL(None).torch_minor())",
    "spec": "print(importlib.util.module_from_spec(spec).who()[1])",
    "pickle": "import pickle, demo._C; print(pickle.loads(pickle.dumps(demo._C.who))()[1])",
}
FIND = "import ctypes, importlib.util, os; spec = importlib.util.find_spec('demo._C'); "


@pytest.mark.parametrize("name", [None, "demo/_C.so"])
def test_every_way_of_loading_chooses(merge_lab, merge, tmp_path, name):
    merged, _ = merge(merge_lab.matrix(tmp_path, name=name))
    for code, (python, torch) in itertools.product(WAYS.values(), CELLS[1:3]):
        assert merge_lab.say(merged, python, torch, FIND + code) == torch[2:4], code


def test_a_glob_finds_one_library(merge_lab, merge, tmp_path):
    code = b"""import ctypes, pathlib
(path,) = pathlib.Path(__file__).parent.glob("_C*.so")
minor = ctypes.CDLL(path).torch_minor()"""
    merged, notes = merge(merge_lab.matrix(tmp_path, files={"demo/__init__.py": code}))
    assert "demo/_C.abi3.so serves every Python" in notes
    for python, torch in CELLS:
        said = merge_lab.say(
            merged, python, torch, "from demo import _C, minor; print(minor, _C.who())"
        )
        assert said.startswith(f"{torch[2:4]} ({python[2:]}, ")


def test_outside_the_set_one_plain_error(merge_lab, merge, tmp_path):
    merged, _ = merge(merge_lab.matrix(tmp_path))
    serves = "The wheel serves Python 3.11, 3.12 with torch 2.11, 2.12, for CUDA 13"
    said = merge_lab.say(merged, "3.12", "2.13.0")
    assert said.startswith("ImportError: demo 1.0+cu130 does not serve this environment")
    assert said.endswith(f"and torch 2.13.0 (cuda 13.0). {serves}")
    assert "torch 2.11.0 (cuda 12.8)" in merge_lab.say(merged, "3.11", "2.11.0", cuda="12.8")
    by_path = merge_lab.say(merged, "3.12", "2.13.0", FIND + "ctypes.CDLL(spec.origin)")
    assert by_path == said.replace("ImportError", "OSError")
    twice = "for _ in 1, 2:\n try: import demo._C\n except ImportError as error: print(error)"
    assert said.endswith(merge_lab.say(merged, "3.12", "2.13.0", twice))
    assert "finds none" in merge_lab.say(
        merged, "3.12", "2.11.0", "import os; os.unlink('torch'); import demo._C"
    )


def test_a_library_that_needs_one_that_differs_gets_the_same_cells(merge_lab, merge, tmp_path):
    wheels = []
    for torch in TORCHES[:2]:
        flags = ["-Wl,-soname,libcore.so", *merge_lab.torch_flags(torch)]
        core = merge_lab.link("libcore.so", "int TORCH(); int core() { return TORCH(); }", *flags)
        if not wheels:
            source = "int core(); int user() { return core(); }"
            user = merge_lab.link("libuser.so", source, core, "-Wl,-rpath,$ORIGIN")
        files = {"demo/libcore.so": core, "demo/libuser.so": user}
        wheels.append(merge_lab.wheel(tmp_path, "3.12", torch, files=files))
    merged, _ = merge(wheels)
    code = "import ctypes; print(ctypes.CDLL('demo/libuser.so').user())"
    assert [merge_lab.say(merged, "3.12", torch, code) for torch in TORCHES[:2]] == ["11", "12"]


def test_python_files_that_differ_are_chosen_and_data_is_refused(
    merge_lab, merge, kernelwheel, tmp_path
):
    def wheels(name):
        return [
            merge_lab.wheel(tmp_path / "in", *cell, files={name: f"'Doc'\nCELL = {cell}".encode()})
            for cell in CELLS
        ]

    merged, notes = merge(wheels("demo/built.py"))
    assert "demo/built.py differs" in notes
    code = "import demo.built as m; print(m.CELL, m.__doc__, [x for x in dir(m) if '__' not in x])"
    for cell in CELLS:
        assert merge_lab.say(merged, *cell, code) == f"{cell} Doc ['CELL']"
    assert "It is there for Python 3.11, 3.12" in merge_lab.say(merged, "3.12", "2.13.0", code)

    refusal = kernelwheel("merge", *wheels("demo/built.txt"), status=1).stderr
    assert "demo/built.txt cannot be merged" in refusal
    merged, _ = merge(wheels("demo/built.txt"), "--keep-newest=*.txt")
    assert members(merged)["demo/built.txt"].endswith(str(CELLS[-1]).encode())


@pytest.mark.parametrize("why", ["packed relocations", "-rdc"])
def test_device_code_that_cannot_move_stays_with_a_note(merge_lab, merge, tmp_path, why):
    inputs = (merge_lab.kernels("first"), "-Wl,-z,pack-relative-relocs")
    if why == "-rdc":
        unit, linked = merge_lab.kernels("first", "-arch=sm_90", "-rdc=true"), tmp_path / "link.o"
        run(program("nvcc"), "-arch=sm_90", "-dlink", "-Xcompiler=-fPIC", unit, "-o", linked)
        inputs = (unit, linked)
    wheels = merge_lab.matrix(tmp_path, *inputs, pythons=["3.12"])
    merged, notes = merge(wheels)
    assert why in notes
    assert merge_lab.say(merged, *CELLS[2]) == merge_lab.say(wheels[0], *CELLS[2])


@pytest.mark.parametrize(
    "linker",
    [
        "-fuse-ld=mold",
        "-B/usr/lib/llvm-19/bin -fuse-ld=lld",
        "-Wl,-z,noseparate-code,-z,max-page-size=0x200000",
    ],
)
def test_other_linkers_layouts(merge_lab, merge, tmp_path, linker):
    wheels = merge_lab.matrix(
        tmp_path, merge_lab.kernels("first"), *linker.split(), pythons=["3.12"]
    )
    merged, notes = merge(wheels)
    assert notes == ""
    assert merge_lab.say(merged, *CELLS[3]) == merge_lab.say(wheels[1], *CELLS[3])


def test_hip(merge_lab, merge, kernelwheel, tmp_path):
    inputs = [merge_lab.kernels(name, *HIP) for name in ["first", "second"]]
    wheels = merge_lab.matrix(tmp_path, *inputs, pythons=["3.12"], label="rocm5.2")
    merged, notes = merge(wheels)
    assert notes == ""
    assert merge_lab.say(merged, *CELLS[3]) == merge_lab.say(wheels[1], *CELLS[3])
    (kernels,) = unpacked(merged, tmp_path / "site").glob("demo.kernels/*")
    assert run("roc-obj-ls", kernels).stdout.count("--gfx90a") == 2

    kernelwheel("slim", merged, "--gpu-arch=gfx90a", "-w", "slim")
    (kernels,) = unpacked(tmp_path / "slim" / merged.name, tmp_path / "less").glob("demo.kernels/*")
    listing = run("roc-obj-ls", kernels).stdout
    assert (listing.count("--gfx90a"), listing.count("gfx906")) == (2, 0)
    assert merge_lab.say(tmp_path / "slim" / merged.name, *CELLS[3]).startswith("(12, 12, ")


def test_aarch64_under_qemu(merge_lab, merge, tmp_path):
    gcc = "aarch64-linux-gnu-gcc"
    fatbin = merge_lab.kernels("first").with_suffix(".fatbin")
    run(program("nvcc"), "-fatbin", *gencode("sm_90"), fatbin.with_suffix(".cu"), "-o", fatbin)
    source = f"""{merge_lab.runtime}
        asm(".section .nv_fatbin,\\"a\\"\\n.align 3\\ncode: .incbin \\"{fatbin}\\"\\n.text");
        extern const unsigned char code[] __attribute__((visibility("hidden")));
        __attribute__((section(".nvFatBinSegment"))) static struct wrapper w = {{1, 1, code}};
        int TORCH(void);
        long answer(void) {{ __cudaRegisterFatBinary(&w); return 100 * registered() + TORCH(); }}"""
    host = """#include <dlfcn.h>
        #include <stdio.h>
        int main(int n, char** words) {
          long (*answer)(void) = dlsym(dlopen(words[1], RTLD_NOW), "answer");
          printf("%ld", answer ? answer() : 0);
        }"""
    run(gcc, "-xc", "-", "-o", tmp_path / "host", input=host)
    wheels = []
    for torch in TORCHES[:2]:
        library = merge_lab.link(
            "libk.so", source, *merge_lab.torch_flags(torch, gcc), compiler=gcc
        )
        version = f"1.0+pt2{torch[2:4]}cu130"
        wheels.append(
            pack_wheel(tmp_path, {"demo/libk.so": library}, "py3-none-linux_aarch64", version)
        )
    merged, notes = merge(wheels)
    assert (notes, merged.name) == ("", "demo-1.0+cu130-py3-none-linux_aarch64.whl")

    def answer(wheel, torch):
        site = unpacked(wheel, merge_lab.path("site"))
        for name, data in merge_lab.torch(torch, compiler=gcc).items():
            (site / name).parent.mkdir(exist_ok=True)
            (site / name).write_bytes(data)
        return run(
            "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", tmp_path / "host", site / "demo/libk.so"
        )

    for wheel, torch in zip(wheels, TORCHES, strict=False):
        assert answer(merged, torch).stdout == answer(wheel, torch).stdout
        assert answer(merged, torch).stdout.endswith(torch[2:4])
    refused = answer(merged, TORCHES[2])
    assert (refused.stdout, "and torch 2.13.0" in refused.stderr) == ("0", True)


def test_wheels_that_do_not_belong_together(merge_lab, kernelwheel, tmp_path):
    def refusal(*wheels):
        return kernelwheel("merge", *wheels, status=1).stderr

    one = merge_lab.wheel(tmp_path, *CELLS[0])
    assert "CUDA 13.0" in refusal(one, merge_lab.wheel(tmp_path, *CELLS[1], label="cu129"))
    assert "only one has triton" in refusal(
        one, merge_lab.wheel(tmp_path, *CELLS[1], needs=["triton"])
    )
    twin = merge_lab.wheel(tmp_path / "b", *CELLS[0], files={"demo/more.py": b""})
    assert "both are for Python 3.11 with torch 2.11" in refusal(one, twin)
    bare = pack_wheel(tmp_path, {"demo/_C.so": merge_lab.module(*CELLS[0])})
    assert "unknown which torch" in refusal(bare)
    assert not list(tmp_path.glob("wheelhouse/*"))


def test_check_show_and_test_understand_it(merge_lab, merge, kernelwheel, tmp_path):
    wheels = merge_lab.matrix(tmp_path / "in")
    merged, _ = merge(wheels)

    def check(wheel, *flags):
        return json.loads(kernelwheel("check", wheel, "--json", *flags, status=None).stdout)[
            "wheels"
        ][0]

    report = check(merged, "--gpu-arch=H100", "--env", merge_lab.environment(*CELLS[2]))
    assert report["ok"], report["findings"]
    assert report["gpus"] == check(wheels[-1], "--gpu-arch=H100")["gpus"]
    assert "torch-unpinned" not in str(report["findings"])
    assert len(report["merged"]) == 4
    newer = check(merged, "--env", merge_lab.environment("3.12", "2.13.0"))
    assert newer["findings"][0]["code"] == "env-torch-mismatch"
    assert check(merged, "--gpu-arch=7.5")["findings"][0]["member"].startswith("demo/_C.cpython")

    files = {name: data for name, data in members(merged).items() if "RECORD" not in name}
    del files[next(name for name in files if ".merged-" in name)]
    torn = pack_wheel(tmp_path / "torn", files, merged.stem.split("-", 2)[2], "1.0+cu130")
    assert "merged-incomplete" in str(check(torn)["findings"])

    assert "serves Python 3.11, 3.12 with torch 2.11, 2.12" in kernelwheel("show", merged).stdout
    assert "is merged" in kernelwheel("repair", merged, status=1).stderr
    environments = [f"--env={merge_lab.environment(*cell)}" for cell in CELLS]
    assert kernelwheel("test", "one", *environments).stdout.count("passed") >= 4


@pytest.mark.parametrize("command", [["merge"], ["slim", "--recompress"]])
@pytest.mark.parametrize("killed", [False, True])
def test_a_full_disk_or_a_kill_loses_nothing(merge_lab, tmp_path, command, killed):
    wheel = merge_lab.wheel(tmp_path, *CELLS[0])
    argv = [BINARY, *command, wheel, "-w", tmp_path / "out"]
    run(*argv)
    (output,) = (tmp_path / "out").iterdir()
    before = (wheel.read_bytes(), output.read_bytes())

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killed else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    result = subprocess.run(argv, preexec_fn=limit, restore_signals=False, capture_output=True)
    assert result.returncode == (-signal.SIGXFSZ if killed else 1)
    assert (wheel.read_bytes(), output.read_bytes()) == before
    assert list((tmp_path / "out").glob("*.whl")) == [output]
