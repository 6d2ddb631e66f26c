"""The launcher inside a build: cells in different folders share their objects."""

import os
import shutil
import sys

import pytest
from cc_lab import CLANG, Cell, cudart, pypi_toolkit, run, toolkit, value_of, write

HOST = """#include <torch.h>
#include "value.h"
#warning "mind this"
const char* where[] = {__FILE__, t()};
int value() { return VALUE; }
"""
KERNEL = """namespace { __global__ void kernel(int* p) { *p = VALUE; } }
void launch() { kernel<<<1, 1>>>(nullptr); }
"""
FILES = {"a.cpp": HOST, "a.cu": HOST + KERNEL, "include/value.h": "#define VALUE 1\n"}
VERSIONED = "#include <Python.h>\nint value() { return PY_MINOR_VERSION; }\n"


def two_cells(base, files=FILES, **options):
    options.setdefault("cuda", toolkit())
    return Cell(base, "cp311", files, 11, **options), Cell(base, "cp313 é", files, 13, **options)


def build(cell, compiler, *flags):
    """As torch does it: from a folder named after the Python, with absolute paths."""
    folder = cell.source / "build" / f"temp-{cell.folder.name}"
    write(folder, {"build.ninja": ""})
    source = cell.source / ("a.cu" if compiler == "nvcc" else "a.cpp")
    arguments = [*cell.includes, f"-I{cell.source}/include", "-MD", *flags, "-c", source]
    return cell.run(compiler, *arguments, "-o", cell.source / "a.o", cwd=folder)


def object_of(cell):
    return (cell.source / "a.o").read_bytes()


@pytest.mark.parametrize(
    "command",
    [
        ["g++", "-g"],
        [CLANG, "-g"],
        ["nvcc", "-g", "-lineinfo", "--no-compress"],
        ["nvcc", "-G", "-dc", "--no-compress"],
    ],
    ids=" ".join,
)
def test_builds_in_different_folders_give_one_object(tmp_path, command):
    first, second = two_cells(tmp_path)
    assert build(first, *command) == ["compiled"]
    assert build(second, *command) == ["shared"]
    assert f"{second.source}/a.c" in second.last.stderr
    assert "mind this" in second.last.stderr
    depfile = (second.source / "a.d").read_text().replace("\\ ", " ")
    assert f"{second.site}/torch/include/torch.h" in depfile
    assert first.folder.name not in depfile + second.last.stderr
    shared = object_of(second)

    second.cache = ""
    assert build(second, *command) == ["uncached"]
    assert object_of(first) == shared == object_of(second)
    assert os.fsencode(tmp_path) not in shared
    assert b"/kernelwheel/source/a.c" in shared
    assert b"/kernelwheel/site-packages/torch/include/torch.h" in shared


@pytest.mark.parametrize("flags", [["-g", "-flto"], ["-fsanitize=address"]])
def test_an_object_that_holds_its_cells_folder_all_the_same_is_not_shared(tmp_path, flags):
    first, second = two_cells(tmp_path)
    for cell, outcome in [(first, "compiled"), (second, "compiled"), (first, "shared")]:
        assert build(cell, "g++", *flags) == [outcome]


def test_line_information_names_the_stable_path_of_a_relative_source(tmp_path):
    first, second = two_cells(tmp_path)
    command = ["nvcc", "-Iinclude", "-lineinfo", "-ptx", "a.cu"]
    assert first.run(*command, *first.includes) == ["compiled"]
    assert second.run(*command, *second.includes) == ["shared"]
    assert '1 "/kernelwheel/source/a.cu"' in (second.source / "a.ptx").read_text()


@pytest.mark.parametrize("compiler", ["g++", "nvcc"])
def test_a_file_that_uses_python_h_is_kept_for_each_python(tmp_path, compiler):
    cells = two_cells(tmp_path, {"a.cpp": VERSIONED, "a.cu": VERSIONED})
    for outcome in ["compiled", "shared"]:
        for cell, version in zip(cells, [11, 13], strict=True):
            assert build(cell, compiler) == [outcome]
            assert value_of(cell.source, "a.o") == version


@pytest.mark.parametrize("name", ["a.cpp", "a.c"])
def test_a_host_file_that_nvcc_compiles_has_its_headers_as_inputs(tmp_path, name):
    source = '#include <Python.h>\n#include "tile.h"\nint number = TILE + PY_MINOR_VERSION;\n'
    main = 'extern "C" int number;\nint value() { return number; }\n'
    first, second = two_cells(tmp_path, {name: source, "value.cpp": main})
    for cell, tile, expected in [(first, 100, 111), (second, 100, 113), (first, 200, 211)]:
        write(cell.source, {"tile.h": f"#define TILE {tile}\n"})
        assert cell.run("nvcc", *cell.includes, "-c", name) == ["compiled"]
        assert value_of(cell.source, "a.o", "value.cpp") == expected


def test_a_header_that_one_environment_lacks_or_changes_is_not_shared(tmp_path):
    first, second = two_cells(tmp_path)
    build(first, "g++")
    write(second.python, {"value.h": "#define VALUE 2\n"})
    assert build(second, "g++") == ["compiled"]
    assert value_of(second.source, "a.o") == 2


def test_a_cells_own_path_in_a_macro_or_an_include_is_not_shared(tmp_path):
    source = "int value() { return sizeof DATA; }\n"
    first, second = two_cells(tmp_path, {"a.cpp": source})
    for cell in [first, second]:
        assert build(cell, "g++", f'-DDATA="{cell.source}"') == ["compiled"]
        assert value_of(cell.source, "a.o") == len(os.fsencode(cell.source)) + 1

    source = f'#include "{first.source}/x.h"\nint value() {{ return VALUE; }}\n'
    for cell in [first, second]:
        write(cell.source, {"a.cpp": source, "x.h": "#define VALUE 1\n"})
    build(first, "g++")
    write(first.source, {"x.h": "#define VALUE 2\n"})
    assert build(second, "g++") == ["compiled"]
    assert value_of(second.source, "a.o") == 2


@pytest.mark.parametrize("compiler", ["g++", CLANG])
def test_the_cflags_of_different_pythons_share(tmp_path, compiler):
    wraps = "int grows(int x) { return x + 1 > x; }\nint value() { return grows(2147483647); }\n"
    first, second = two_cells(tmp_path, {"a.cpp": wraps})
    old = "-Wno-unused-result -Wsign-compare -DNDEBUG -g -fwrapv -O3 -Wall"
    new = "-fno-strict-overflow -Wsign-compare -DNDEBUG -g -O3 -Wall"
    assert build(first, compiler, *old.split()) == ["compiled"]
    assert build(second, compiler, *new.split()) == ["shared"]
    assert (value_of(second.source, "a.o"), second.last.stderr) == (0, "")


@pytest.mark.parametrize("rdc", [[], ["-rdc=true"]])
def test_files_with_one_name_and_one_anonymous_kernel_link_and_run(tmp_path, rdc):
    # No external name tells these units apart.
    unit = """extern int total;
namespace {
__global__ void kernel(int* p) { *p = 1; }
__device__ int state;
void* volatile address = (void*)kernel;
int added = total += AMOUNT;
}
"""
    files = {"x/k.cu": unit, "y/k.cu": unit, "a.cpp": "int total; int value() { return total; }"}
    cell = Cell(tmp_path, "cell", files, cuda=toolkit())
    objects = []
    for folder, amount in [("x", 1), ("y", 1), ("y", 10)]:
        objects.append(f"{folder}{amount}.o")
        command = ["nvcc", *rdc, f"-DAMOUNT={amount}", "-c", "k.cu", "-o", f"../{objects[-1]}"]
        assert cell.run(*command, cwd=cell.source / folder) == ["compiled"]
    if rdc:
        cell.run("nvcc", "-dlink", *objects, f"-L{cudart()[0].parent}", "-o", "link.o")
        objects.append("link.o")
    assert value_of(cell.source, "a.cpp", *objects) == 12


def test_a_package_that_is_linked_into_another_environment_meanwhile_is_stored(tmp_path):
    first, _ = two_cells(tmp_path)
    link = f"ln {first.site}/torch/include/torch.h {tmp_path}/link$$"
    write(tmp_path, {"tools/as": f'#!/bin/sh\n{link}\nexec {shutil.which("as")} "$@"\n'})
    assert build(first, "g++", f"-B{tmp_path}/tools") == ["compiled"]


def test_a_compiler_named_by_its_path_is_wrapped(tmp_path):
    cell, _ = two_cells(tmp_path)
    env = {"CC": shutil.which("gcc"), "CXX": shutil.which("g++") + " -O1"}
    flags = " ".join(cell.includes) + " -Iinclude -c"
    script = f"$CXX {flags} a.cpp && $CUDA_HOME/bin/nvcc -ccbin $CC {flags} a.cu"
    assert cell.run("sh", "-c", script, env=env) == ["compiled", "compiled"]


def test_a_call_that_runs_unchanged_is_counted_once(tmp_path):
    cell, _ = two_cells(tmp_path)
    flags = [*cell.includes, "-Iinclude", "-shared", "-Xcompiler", "-fPIC"]
    cell.run("nvcc", *flags, "a.cu", "-o", "a.so")
    assert cell.units() == [("a.cu", "uncached", "it compiles and links in one call")]
    assert (cell.source / "a.so").exists()


def test_setuptools_shares_between_cells(tmp_path):
    setup = """from setuptools import Extension, setup
setup(name="p", ext_modules=[Extension("p", ["a.c", "b.cpp"])])
"""
    files = {"setup.py": setup, "a.c": "int a;\n", "b.cpp": "int b;\n"}
    for cell, outcome in zip(two_cells(tmp_path, files), ["compiled", "shared"], strict=True):
        cell.run(sys.executable, "setup.py", "build_ext", "-t", f"build/{cell.folder.name}")
        assert [unit[:2] for unit in cell.units()] == [("a.c", outcome), ("b.cpp", outcome)]


CMAKE = """cmake_minimum_required(VERSION 3.22)
project(p LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)
include(CheckIncludeFileCXX)
check_include_file_cxx(cstdio HAVE_CSTDIO)
file(WRITE ${CMAKE_BINARY_DIR}/made/value.h "#define VALUE ${HAVE_CSTDIO}")
add_library(p SHARED a.cu b.cpp)
target_include_directories(p PRIVATE ${CMAKE_BINARY_DIR}/made ${SITE}/torch/include)
target_link_libraries(p PRIVATE CUDA::cudart)
"""


@pytest.mark.parametrize(
    ("generator", "cuda"), [("Ninja", toolkit), ("Unix Makefiles", pypi_toolkit)]
)
def test_cmake_shares_between_random_build_folders(tmp_path, generator, cuda):
    files = {"CMakeLists.txt": CMAKE, "a.cu": FILES["a.cu"], "b.cpp": "int b;\n"}
    script = """b=$(mktemp -d)/build
cmake -G "$1" -B "$b" -DSITE="$2" -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_CUDA_ARCHITECTURES=80 &&
cmake --build "$b" && ldd "$b/libp.so"
"""
    for name, outcome in [("one", "compiled"), ("other", "shared")]:
        cell = Cell(tmp_path, name, files, cuda=cuda())
        cell.run("sh", "-c", script, "sh", generator, cell.site, env={"LIBRARY_PATH": ""})
        assert [unit[:2] for unit in cell.units()] == [("a.cu", outcome), ("b.cpp", outcome)]
        assert "not found" not in cell.last.stdout


def test_the_shadow_of_a_pypi_toolkit_can_be_linked_against(tmp_path):
    cell = Cell(tmp_path, "cell", {"a.cpp": "#include <cuda_runtime.h>\n"}, cuda=pypi_toolkit())
    script = """g++ -I$CUDA_HOME/include -c a.cpp &&
g++ -shared a.o -Wl,--no-as-needed -L$CUDA_HOME/lib64 -lcudart -o a.so"""
    assert cell.run("sh", "-c", script) == ["compiled"]
    assert "libcudart.so.13" in run(["readelf", "-d", "a.so"], cell.source).stdout


def test_link_time_optimisation_works_with_a_pypi_toolkit(tmp_path):
    for cell, outcome in zip(
        two_cells(tmp_path, cuda=pypi_toolkit()), ["compiled", "shared"], strict=True
    ):
        assert build(cell, "nvcc", "-dc", "-dlto", "-arch=sm_80") == [outcome]
        cell.run("nvcc", "-dlink", "-dlto", "-arch=sm_80", "a.o", "-o", "link.o")
        assert value_of(cell.source, "a.o", "link.o") == 1
