"""Cells of two Pythons, with a few headers in place of Python's and torch's."""

from cc_lab import Cell, toolkit, write

EXTENSION = """#include <torch/tensor.h>
#include <Python.h>
#include <torch/bindings.h>
"""
PACKAGES = {
    "torch/include/torch/extension.h": EXTENSION,
    "torch/include/torch/tensor.h": """struct _object; using PyObject = _object;
namespace torch { struct Tensor { PyObject* owner; int size() { return 7; } }; }
int value(); const char* label();
""",
    "torch/include/torch/bindings.h": """#include <Python.h>
#define TORCH_NEW (PY_MINOR_VERSION > 12)
namespace torch { inline int frame_bytes() { return sizeof(PyFrame); } }
// As in pybind11 3, something of Python's is emitted whether it is used or not.
__attribute__((used)) inline int pybind11_internals() { return sizeof(PyFrame); }
""",
    "torch/include/torch/quiet.h": "inline int quiet() { return PY_MINOR_VERSION; }\n",
    "other/other.h": "inline int size() { return sizeof(PyFrame); }\n",
}


def cells_of(tmp_path, body, has_cuda=True):
    source = f"#include <torch/extension.h>\n{body}\n"
    files = {"a.cpp": source, "a.cu": source + "__global__ void k() {}\n"}
    files["a.hip"] = "#include <hip/hip_runtime.h>\n" + files["a.cu"]
    cells = [
        Cell(tmp_path, f"cp3{n}", files, n, toolkit() if has_cuda else "/usr") for n in (11, 13)
    ]
    for cell, minor in zip(cells, [11, 13], strict=True):
        header = f"""#pragma once
#define PY_MINOR_VERSION {minor}
#include "only{minor}.h"
#include <errno.h>
#include <{"sys/time.h" if minor < 13 else "fcntl.h"}>
struct PyFrame {{ char bytes[{minor}]; }};
typedef char wrapperbase[{minor}];
float PyFloat_Half();
"""
        write(cell.python, {"Python.h": header, "pyconfig.h": "", f"only{minor}.h": ""})
        write(cell.site, PACKAGES)
        cell.includes.append(f"-I{cell.site}/other")
    return cells


def command(cell, compiler, *flags):
    source = {"nvcc": "a.cu", "hipcc": "a.hip"}.get(compiler, "a.cpp")
    return [compiler, *cell.includes, "-O2", "-MD", *flags, "-c", source]
