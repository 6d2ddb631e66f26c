"""What the launcher does differently from a plain compile leaves the program's meaning alone."""

import os
import shutil

import pytest
from cc_lab import CLANG, Cell, Project, program, run, toolkit, value_of, write

COMPILERS = ["g++", CLANG, "nvcc"]
NAMES_ITSELF = "#include <string.h>\nint value() {{ return !strcmp({}, {}); }}\n"


def cells_of(tmp_path, files):
    # Their folders' names differ in length.
    return [Cell(tmp_path, "c" * minor, files, minor, toolkit()) for minor in (11, 13)]


def compile_in(cell, compiler, *flags, env=None):
    source = cell.source / ("a.cu" if compiler == "nvcc" else "a.cpp")
    return cell.run(compiler, *cell.includes, *flags, "-c", source, env=env)


def both(text):
    return {"a.cpp": text, "a.cu": text}


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("name", ["__FILE__ + SKIP", "&__FILE__[SKIP]"])
def test_counting_into_the_file_macro_keeps_the_real_path(tmp_path, compiler, name):
    text = NAMES_ITSELF.format(name, f'"a.{"cu" if compiler == "nvcc" else "cpp"}"')
    for cell in cells_of(tmp_path, both(text)):
        assert compile_in(cell, compiler, f"-DSKIP={len(str(cell.source)) + 1}") == ["compiled"]
        assert "counts characters of __FILE__" in cell.units()[0][2]
        assert value_of(cell.source, "a.o") == 1


def test_real_paths_can_be_kept(tmp_path):
    text = 'int value() { return sizeof(__FILE__) - sizeof("/a.cpp"); }'
    for cell in cells_of(tmp_path, both(text)):
        assert compile_in(cell, "g++", env={"KERNELWHEEL_KEEP_PATHS": 1}) == ["compiled"]
        assert value_of(cell.source, "a.o") == len(str(cell.source))


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("kind", ["file", "macro"])
def test_the_projects_own_prefix_map_holds_and_shares(tmp_path, compiler, kind):
    text = NAMES_ITSELF.format("__FILE__", f'"a.{"cu" if compiler == "nvcc" else "cpp"}"')
    outcomes = []
    for cell in cells_of(tmp_path, both(text)):
        option = "-Xcompiler=" * (compiler == "nvcc") + f"-f{kind}-prefix-map={cell.source}/="
        outcomes += compile_in(cell, compiler, option)
        assert value_of(cell.source, "a.o") == 1
    assert outcomes == ["compiled", "shared"]


def test_a_prefix_map_from_above_the_cell_holds(tmp_path):
    for cell in cells_of(tmp_path, both("const char* name = __FILE__;")):
        assert compile_in(cell, "g++", f"-ffile-prefix-map={tmp_path}=top") == ["compiled"]
        assert f"top/{cell.folder.name}/source/a.cpp".encode() in (cell.source / "a.o").read_bytes()


# Each is a text that would change if it were preprocessed first, its options, and its value.
SECOND_STEP = {
    "an input charset": ('int value() { return sizeof("\xe9"); }', ["-finput-charset=latin1"], 3),
    "a trigraph": ('int value() { return sizeof("?\\\n?="); }', ["-trigraphs", "-w"], 4),
    "a macro that names itself": (
        "const int n = 1;\n#define n (n + 1)\nint value() { return n; }",
        [],
        2,
    ),
    "a line": ("#line 40\nint value() { return __builtin_LINE(); }", [], 40),
}


@pytest.mark.parametrize("case", SECOND_STEP)
def test_a_second_step_changes_nothing(tmp_path, case):
    text, flags, value = SECOND_STEP[case]
    for cell in cells_of(tmp_path, {}):
        cell.source.mkdir()
        (cell.source / "a.cpp").write_bytes(f"#include <Python.h>\n{text}\n".encode("latin1"))
        compile_in(cell, "g++", *flags)
        assert value_of(cell.source, "a.o") == value


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="AVX2 is x86's")
def test_a_target_pragma_defines_its_macros_in_c(tmp_path):
    text = '#include <Python.h>\n#pragma GCC target("avx2")\n#ifdef __AVX2__\nint wide;\n#endif\n'
    cell, _ = cells_of(tmp_path, {"a.c": text})
    cell.run("gcc", *cell.includes, "-c", "a.c")
    assert "wide" in run(["nm", "a.o"], cell.source).stdout


def test_the_same_words_on_other_lines_are_not_shared(tmp_path):
    line = "int value() { return __builtin_LINE(); }"
    text = f"#include <Python.h>\n#if PY_MINOR_VERSION < 12\n{line}\n#else\n{line}\n#endif\n"
    for cell, value in zip(cells_of(tmp_path, both(text)), [3, 5], strict=True):
        compile_in(cell, "g++")
        assert value_of(cell.source, "a.o") == value


def test_two_variants_of_one_source_link_as_relocatable_device_code(tmp_path):
    text = '#include "v.h"\nstatic __global__ void k(int* p) { *p = V; }\nstatic auto kept = &k;\n'
    project = Project(tmp_path, {"a.cu": text})
    for variant in (1, 2):
        project.write({"v.h": f"#define V {variant}\n"})
        project.cc("nvcc", "-arch=sm_80", "-dc", "a.cu", "-o", f"{variant}.o")
    run([program("nvcc"), "-arch=sm_80", "-dlink", "1.o", "2.o", "-o", "both.o"], project.folder)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("a.c", r'__asm__(".include \"t.inc\"");'),
        ("a.c", r'__asm__(".INCBIN \"t.inc\"");'),
        ("a.c", '#define D(x) "." #x\n__asm__(D(inc) "bin \\"t.inc\\"");'),
        ("a.cu", r'__asm__(".incbin \"t.inc\"");'),
    ],
)
def test_what_the_assembler_reads_is_never_stale(tmp_path, source, text):
    project = Project(tmp_path, {source: text + "\n"})
    for compiler in ["nvcc"] if source == "a.cu" else ["gcc", "clang-19"]:
        for word in ("first", "second"):
            project.write({"t.inc": f'.ascii "{word}"\n'})
            project.cc(compiler, "-c", source)
            assert word.encode() in (project.folder / "a.o").read_bytes()


def test_nvccs_host_compiler_counts_by_where_it_lies(tmp_path):
    project = Project(tmp_path, {"a.cpp": "#include <own.h>\nint value() { return OWN; }\n"})

    def ask(option):
        return run(["gcc", option], tmp_path).stdout.strip()

    parts = os.path.relpath(os.path.dirname(ask("-print-libgcc-file-name")), "/usr")
    for number in (1, 2):
        prefix = tmp_path / f"prefix{number}"
        write(prefix / parts, {"include/own.h": f"#define OWN {number}\n"})
        (prefix / parts / "cc1plus").symlink_to(ask("-print-prog-name=cc1plus"))
        (prefix / "bin").mkdir()
        shutil.copy(shutil.which("gcc"), prefix / "bin")
        project.cc("nvcc", "-c", "a.cpp", env={"PATH": f"{prefix}/bin:{os.environ['PATH']}"})
        assert project.value() == number


def test_a_link_that_leads_elsewhere_misses(tmp_path):
    files = {f"v{n}/a.h": f"#define V {n}\n" for n in (1, 2)}
    project = Project(tmp_path, {**files, "a.cpp": "#include <a.h>\nint value() { return V; }\n"})
    for number in (1, 2):
        (project.folder / "current").unlink(missing_ok=True)
        (project.folder / "current").symlink_to(f"v{number}")
        assert project.cc("g++", "-Icurrent", "-c", "a.cpp") == "misses"
        assert project.value() == number
