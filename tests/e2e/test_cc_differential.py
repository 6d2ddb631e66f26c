"""Seeded random edits to sources, headers, flags and variables, each judged by a plain compile.

For a long run: DIFFERENTIAL_EDITS=1000 DIFFERENTIAL_SEED=2 ./dev e2e -k differential
"""

import os
import random

import pytest
from cc_lab import CLANG, Cell, Project, program, run, toolkit, write

EDITS = int(os.environ.get("DIFFERENTIAL_EDITS", "40"))
SEED = int(os.environ.get("DIFFERENTIAL_SEED", "1"))

SOURCE = """#include "a.h"
#define B <sub/b.h>
#include B
#if __has_include(<maybe.h>)
#define MAYBE 1
#else
#define MAYBE 0
#endif
#if FLAG > 1
#include <Python.h>
#endif
#if FLAG == 2
#define VERSION PY_MINOR_VERSION
#else
#define VERSION 0
#endif
#define ALL {A_H, B_H, C_H, MAYBE, FLAG, VERSION, EDIT}
#ifdef __CUDACC__
#if __CUDA_ARCH__ >= 900
#include "d.h"
#else
#define D_H 0
#endif
__global__ void k(int* p, int i) { const int all[] = ALL; *p = all[i] + D_H; }
#endif
int f(int i) { const int all[] = ALL; return all[i]; }
#if FLAG == 4
int module() { return sizeof(PyFrame); }
#endif
"""
HEADERS = {"a.h": '#include "c.h"\n', "sub/b.h": "", "c.h": "", "d.h": "", "maybe.h": ""}
# `last` always has every header that is needed; the others come and go.
FOLDERS = [".", "x", "y", "z"]


def header(name, value):
    macro = os.path.basename(name).upper().replace(".", "_")
    return f"{HEADERS[name]}#define {macro} {value}\n"


class Edits:
    """Draws from few values, so that earlier states come back and should hit."""

    def __init__(self, folders, source, is_cuda):
        self.random = random.Random(SEED)
        self.folders, self.source = folders, source
        self.choices = {
            "define": [[f"-DFLAG={flag}"] for flag in (3, 1, 2, 4)],
            "level": [["-O1"], ["-O2"]],
            "order": [["-Ix", "-Iy"], ["-Iy", "-Ix"], ["-isystem", "x", "-Iy"]],
            "target": [["-arch=sm_80"], ["-arch=sm_90"]] if is_cuda else [[], ["-fPIC"]],
        }
        self.flags = {name: options[0] for name, options in self.choices.items()}
        self.env = {"CPATH": "last"}
        self.undo = []
        self.put(source, "#define EDIT 0\n" + SOURCE)
        for name in ["a.h", "sub/b.h", "c.h", "d.h"]:
            self.put(f"last/{name}", header(name, 0))

    def put(self, name, text):
        """Removes the file if `text` is None. Every version has the same time."""
        for folder in self.folders:
            if text is None:
                (folder / name).unlink(missing_ok=True)
            else:
                write(folder, {name: text})
                os.utime(folder / name, (10**9, 10**9))

    def change_file(self, name, text):
        path = self.folders[0] / name
        before = path.read_text() if path.exists() else None
        self.undo.append(lambda: self.put(name, before))
        self.put(name, text)

    def change(self, table, name, value):
        before = table[name]
        self.undo.append(lambda: table.update({name: before}))
        table[name] = value

    def make_one(self):
        pick = self.random.choice
        kind = pick(["header"] * 3 + ["remove", "source", "flag", "variable"] + ["undo"] * 4)
        name = pick(list(HEADERS))
        if kind == "header":
            self.change_file(f"{pick([*FOLDERS, 'last'])}/{name}", header(name, pick([1, 2, 3])))
        elif kind == "remove":
            self.change_file(f"{pick(FOLDERS)}/{name}", None)
        elif kind == "source":
            self.change_file(self.source, f"#define EDIT {pick([0, 1])}\n" + SOURCE)
        elif kind == "flag":
            group = pick(list(self.choices))
            self.change(self.flags, group, pick(self.choices[group]))
        elif kind == "variable":
            self.change(self.env, "CPATH", pick(["last", "z:last"]))
        elif self.undo:
            self.undo.pop()()

    def arguments(self):
        return [flag for flags in self.flags.values() for flag in flags] + ["-c", self.source]


def code_of(folder, name):
    """All but the symbol table, where nvcc itself puts a random file name."""
    return run(["objdump", "-sr", name], folder).stdout.split("file format")[1]


@pytest.mark.parametrize("place", ["alone", "cells"])
@pytest.mark.parametrize(("compiler", "share"), [("g++", 1), (CLANG, 0.5), ("nvcc", 0.15)])
def test_every_result_equals_a_plain_compile(tmp_path, place, compiler, share):
    cells = [Cell(tmp_path, f"cp3{n}", {}, n, toolkit()) for n in (11, 12)]
    for cell, minor in zip(cells, (11, 12), strict=True):
        text = f"#define PY_MINOR_VERSION {minor}\nstruct PyFrame {{ char bytes[{minor}]; }};\n"
        write(cell.python, {"Python.h": text})
    project = Project(tmp_path, {})
    project.folder = cells[0].source
    is_cuda = compiler == "nvcc"
    edits = Edits([cell.source for cell in cells], "a.cu" if is_cuda else "a.cpp", is_cuda)
    for number in range(int(EDITS * share)):
        edits.make_one()
        cell = cells[number % 2 if place == "cells" else 0]
        arguments = [*cell.includes, *edits.arguments()]
        if place == "cells":
            cell.run(compiler, *arguments, "-o", "ours.o", env=edits.env)
        else:
            project.kernelwheel("cc", program(compiler), *arguments, "-o", "ours.o", env=edits.env)
        run([program(compiler), *arguments, "-o", "plain.o"], cell.source, edits.env)
        assert code_of(cell.source, "ours.o") == code_of(cell.source, "plain.o"), f"edit {number}"
    stats = project.stats()
    assert (stats["hits"] > 0, stats["misses"] > 1, stats["uncached"]) == (True, True, 0)
