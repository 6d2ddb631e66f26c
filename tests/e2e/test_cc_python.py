"""Files that include Python.h: shared between Pythons only when they make no use of it."""

import pytest
from bindings_lab import PACKAGES, cells_of, command
from cc_lab import CLANG, IN_CELL, run, value_of, write
from check_judges import cuobjdump


@pytest.mark.parametrize(
    "compiler",
    [["g++", "-g"], [CLANG, "-g"], ["nvcc", "-lineinfo"], ["hipcc", "--offload-arch=gfx90a"]],
    ids=" ".join,
)
def test_a_file_that_only_uses_tensors_is_compiled_once(tmp_path, compiler):
    body = 'const char* text = "Tell PyTorch.";\nint value() { return torch::Tensor().size(); }'
    first, second = cells_of(tmp_path, f"{body}\nfloat half;", compiler[0] != "hipcc")
    assert first.run(*command(first, *compiler)) == ["compiled"]
    for env in [{}, {}, {"KERNELWHEEL_CACHE_VERIFY": "1"}]:
        assert second.run(*command(second, *compiler), env=env) == ["shared"]
        depfile = (second.source / "a.d").read_text()
        assert ("only13.h" in depfile, "only11.h" in depfile) == (True, False)
    assert value_of(second.source, "a.o", "-lamdhip64") == 7
    assert "pybind11" not in run(["nm", "a.o"], second.source).stdout


def test_bindings_can_be_kept(tmp_path):
    for cell in cells_of(tmp_path, "int value() { return 7; }"):
        env = {"KERNELWHEEL_KEEP_BINDINGS": 1}
        assert cell.run(*command(cell, "g++"), env=env) == ["compiled"]
        assert "pybind11" in run(["nm", "a.o"], cell.source).stdout


def test_a_file_that_needs_the_bindings_after_all_is_compiled_with_them(tmp_path):
    for cell, minor in zip(
        cells_of(tmp_path, "int value() { return size(); }"), [11, 13], strict=True
    ):
        # Another header has this name too, so it does not give the use away.
        bindings = "inline int size() { return sizeof(PyFrame); }\n"
        write(cell.site, {"torch/include/torch/bindings.h": bindings})
        assert cell.run(*command(cell, "g++")) == ["compiled"]
        assert (value_of(cell.source, "a.o"), cell.last.stderr) == (minor, "")
        assert "it does not compile without Python's bindings (" in cell.units()[0][2]


def test_concurrent_pythons_wait_for_it(tmp_path):
    cells = cells_of(tmp_path, "int value() { return 7; }")
    assert [build.wait() for build in [c.start(*command(c, "nvcc")) for c in cells]] == [0, 0]
    assert sorted(cell.outcomes() for cell in cells) == [["compiled"], ["shared"]]


def test_concurrent_pythons_do_not_preprocess_a_file_that_reads_none(tmp_path):
    cells = cells_of(tmp_path, "")
    for cell in cells:
        write(cell.source, {"a.cu": "__global__ void k() {}\n"})
    assert [build.wait() for build in [c.start(*command(c, "nvcc")) for c in cells]] == [0, 0]
    steps = [run([IN_CELL, "steps", cell.folder], cell.folder).stdout for cell in cells]
    assert sorted("preprocess" in own for own in steps) == [False, True]


# None of these leaves a symbol in the object.
USES = {
    "a macro": "int value() { return PY_MINOR_VERSION; }",
    "a condition": "int value() { return\n#if TORCH_NEW\n13\n#else\n11\n#endif\n; }",
    "a type": "int value() { return sizeof(PyFrame); }",
    "a type with a plain name": "int value() { return sizeof(wrapperbase); }",
    "torch's bindings": "int value() { return torch::frame_bytes(); }",
    "a header without its names": "#include <torch/quiet.h>\nint value() { return quiet(); }",
    "another library": "#include <other.h>\nint value() { return size(); }",
}


@pytest.mark.parametrize("use", USES)
def test_any_use_of_python_gives_each_its_own_code(tmp_path, use):
    for cell, minor in zip(cells_of(tmp_path, USES[use]), [11, 13], strict=True):
        assert cell.run(*command(cell, "g++")) == ["compiled"]
        assert value_of(cell.source, "a.o") == minor


HARMLESS = {
    "a local": "int value() { int wrapperbase = 7, PyFrame = 0; return wrapperbase + PyFrame; }",
    "a parameter": "int f(int frame_bytes) { return frame_bytes; }\nint value() { return f(7); }",
    "a member": "struct S { int PyFloat_Half = 7; };\nint value() { return S().PyFloat_Half; }",
    "a string": 'int value() { return sizeof("PyFrame") - 1; }',
    "a comment": "int value() { return 7; /* PyFrame */ }  // py::object",
    "a folder": '#include "pybind11/python/seven.h"',
}


@pytest.mark.parametrize("word", HARMLESS)
def test_a_word_of_pythons_that_means_something_else_costs_nothing(tmp_path, word):
    cells = cells_of(tmp_path, HARMLESS[word])
    for cell, outcome in zip(cells, ["compiled", "shared"], strict=True):
        write(cell.source, {"pybind11/python/seven.h": "int value() { return 7; }\n"})
        assert cell.run(*command(cell, "g++")) == [outcome]
        assert value_of(cell.source, "a.o") == 7


def test_a_library_may_have_a_function_by_the_name_of_pythons_type(tmp_path):
    """As CUB has `digit`."""
    cells = cells_of(tmp_path, "#include <other.h>\nint value() { return other::seven(); }")
    library = """namespace other {
        template <class T> T wrapperbase(T n) { return n; }
        inline int seven() { return wrapperbase(7); } }"""
    for cell, outcome in zip(cells, ["compiled", "shared"], strict=True):
        write(cell.site, {"other/other.h": library})
        assert cell.run(*command(cell, "g++")) == [outcome]
        assert value_of(cell.source, "a.o") == 7


def test_warnings_that_the_bindings_turn_off_for_one_python_cost_nothing(tmp_path):
    bindings = """#include <Python.h>
#if PY_MINOR_VERSION > 11
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
inline int newer() { return sizeof(PyFrame); }
#pragma GCC diagnostic pop
#endif
"""
    cells = cells_of(tmp_path, "int value() { return 7; }")
    for cell, outcome in zip(cells, ["compiled", "shared"], strict=True):
        write(cell.site, {"torch/include/torch/bindings.h": bindings})
        assert cell.run(*command(cell, "g++")) == [outcome]


# Without the second part, which is the bindings', each would still compile, and give 1.
SHADOWS = {
    "a class": (
        "namespace c10 { struct E { int n = 1; }; } namespace torch { using namespace c10; }",
        "namespace torch { struct E { int n = sizeof(PyFrame); }; }",
        "torch::E().n",
    ),
    "an overload": (
        "inline int pick(long) { return 1; }",
        "inline int pick(int) { return sizeof(PyFrame); }",
        "pick(0)",
    ),
    "a specialisation": (
        "template <class T> struct Size { static const int n = 1; };",
        "template <> struct Size<int> { static const int n = sizeof(PyFrame); };",
        "Size<int>::n",
    ),
    "an operator": (
        "struct V { operator int() { return 1; } };",
        "inline int operator+(V) { return sizeof(PyFrame); }",
        "+V()",
    ),
}


@pytest.mark.parametrize("kind", SHADOWS)
def test_a_name_keeps_the_meaning_that_the_bindings_give_it(tmp_path, kind):
    library, bindings, value = SHADOWS[kind]
    cells = cells_of(tmp_path, f"int value() {{ return {value}; }}")
    for cell, minor in zip(cells, [11, 13], strict=True):
        headers = {"tensor.h": library, "bindings.h": f"#include <Python.h>\n{bindings}"}
        write(cell.site / "torch/include/torch", headers)
        cell.run(*command(cell, "g++"))
        assert value_of(cell.source, "a.o") == minor


def test_verifying_sees_what_the_cut_has_changed(tmp_path):
    cell, _ = cells_of(tmp_path, "int value() { return 7; }")
    tools = cell.folder / "tools"
    real = run(["g++", "-print-prog-name=cc1plus"], tmp_path).stdout.strip()
    # It stands for a wrong cut, by changing the text that is compiled in the file's place.
    script = f"""#!/bin/sh
case " $* " in *" -E "*) ;; *)
  for word; do case $word in *.ii) sed -i 's/return 7/return 8/' "$word";; esac; done
esac
exec {real} "$@"
"""
    write(tools, {"cc1plus": script})
    cell.run(*command(cell, "g++", f"-B{tools}"))
    assert value_of(cell.source, "a.o") == 8
    cell.run(*command(cell, "g++", f"-B{tools}"), env={"KERNELWHEEL_CACHE_VERIFY": 1}, status=1)
    assert "it differs from a plain compile" in cell.last.stderr


def test_verifying_does_not_mind_the_order_of_instantiation(tmp_path):
    body = """struct Guard { ~Guard() { label(); } };
        int value() { Guard guard; return outer<int>() + inner<int>(); }"""
    cell, _ = cells_of(tmp_path, body)
    templates = """template <class T> T inner() { return 7; }
        template <class T> T outer() { return inner<T>(); }\n"""
    unused = "inline int unused() { return inner<int>() + sizeof(PyFrame); }\n"
    for name, text in [("tensor.h", templates), ("bindings.h", unused)]:
        path = f"torch/include/torch/{name}"
        write(cell.site, {path: PACKAGES[path] + text})
    verify = {"KERNELWHEEL_CACHE_VERIFY": 1}
    assert cell.run(*command(cell, "g++", "-O0"), env=verify) == ["compiled"]


def test_verifying_does_not_mind_that_macros_were_expanded_first(tmp_path):
    body = """struct Held { Held(); Held(const Held&); ~Held(); bool is_null(); };
        #define MAKE Held make() { Held held; if (held.is_null()) throw Held(); return held; }
        MAKE"""
    cell, _ = cells_of(tmp_path, body)
    words = command(cell, "g++", "-O0", "-fstack-protector-all")
    assert cell.run(*words, env={"KERNELWHEEL_CACHE_VERIFY": 1}) == ["compiled"]


@pytest.mark.parametrize(
    "body",
    [
        "__global__ void where(const char** out) { *out = __builtin_FILE(); }",
        "#include <linked.h>\nconst char* label() { return linked(); }",
    ],
    ids=["in device code", "of a system header behind a link"],
)
def test_verifying_does_not_mind_a_path(tmp_path, body):
    cell, _ = cells_of(tmp_path, body)
    write(tmp_path, {"s/linked.h": "inline const char* linked() { return __FILE__; }"})
    (tmp_path / "a-longer-name").symlink_to("s")
    words = command(cell, "nvcc", "-isystem", tmp_path / "a-longer-name")
    words[-1] = cell.source / words[-1]
    assert cell.run(*words, env={"KERNELWHEEL_CACHE_VERIFY": 1}) == ["compiled"]


def test_device_code_that_depends_on_the_version_differs(tmp_path):
    body = "#ifdef __CUDA_ARCH__\n__device__ int version = PY_MINOR_VERSION;\n#endif"
    for cell, minor in zip(cells_of(tmp_path, body), [11, 13], strict=True):
        assert cell.run(*command(cell, "nvcc")[:-2], "-ptx", "a.cu") == ["compiled"]
        assert f"version = {minor};" in (cell.source / "a.ptx").read_text()


KERNEL = """template <int N> __global__ void fill(int* p) { *p = N; }
template <int N> void launch(int* p) { fill<N><<<1, 1>>>(p); }
void forward(int* p) { launch<7>(p); }
"""
MODULE = """namespace { PyFrame frame; }
extern "C" void* PyInit_a() { const char* doc = R"x(} ")x"; return doc ? (void*)&forward : &frame; }
int value() { return sizeof(frame) + PY_MINOR_VERSION; }
"""


def ran_cicc(cell):
    return "cicc" in run([IN_CELL, "steps", cell.folder], cell.folder).stdout


def device_code(cell):
    return run([cuobjdump(), "-ptx", "a.o"], cell.source).stdout


def test_nvcc_is_asked_for_its_steps_once(tmp_path):
    cell, _ = cells_of(tmp_path, KERNEL + MODULE)
    cell.run(
        "strace", "-fqq", "-s99", "-eexecve", "-esignal=none", "-ocalls", *command(cell, "nvcc")
    )
    assert (cell.source / "calls").read_text().count('"--dryrun"') == 1


def test_a_constrained_function_is_not_taken_for_a_variable(tmp_path):
    constrained = """template <class T> concept Small = sizeof(T) < 8;
        template <int N> requires (N == 0) || (N == 1) inline __device__ int first();
        template <class T> requires Small<T> && (sizeof(T) == 4) inline __device__ int second();
        template <class T> requires requires(T t) { t + t; } || (sizeof(T) == 1)
        inline __device__ int third();\n"""
    first, second = cells_of(tmp_path, constrained + KERNEL + MODULE)
    for cell in (first, second):
        cell.run(*command(cell, "nvcc", "-std=c++20"))
    assert (ran_cicc(first), ran_cicc(second)) == (True, False)


def test_a_file_that_defines_its_module_shares_its_device_code(tmp_path):
    first, second = cells_of(tmp_path, KERNEL + MODULE)
    assert (first.run(*command(first, "nvcc")), ran_cicc(first)) == (["compiled"], True)
    assert (second.run(*command(second, "nvcc")), ran_cicc(second)) == (["compiled"], False)
    assert second.units()[0][2].endswith("its device code was shared")
    assert [value_of(cell.source, "a.o") for cell in (first, second)] == [22, 26]
    assert second.run(*command(second, "nvcc"), env={"KERNELWHEEL_CACHE_VERIFY": 1}) == ["shared"]
    assert ran_cicc(second)


def test_concurrent_pythons_make_the_device_code_once(tmp_path):
    cells = cells_of(tmp_path, KERNEL + MODULE)
    assert [build.wait() for build in [c.start(*command(c, "nvcc")) for c in cells]] == [0, 0]
    assert sorted(map(ran_cicc, cells)) == [False, True]


REACHES = {
    "a macro": "void go(int* p) { launch<PY_MINOR_VERSION>(p); }",
    "a template argument": "void go(int* p) { launch<sizeof(PyFrame)>(p); }",
    "a member": "struct S final { PyFrame f; };\n__global__ void g(int* p) { *p = sizeof(S); }",
    "a constant": "const int n = sizeof(PyFrame);\n__global__ void g(int* p) { *p = n; }",
}


@pytest.mark.parametrize("way", REACHES)
def test_python_that_reaches_device_code_gives_each_its_own(tmp_path, way):
    for cell, minor in zip(
        cells_of(tmp_path, KERNEL + MODULE + REACHES[way]), [11, 13], strict=True
    ):
        assert (cell.run(*command(cell, "nvcc")), ran_cicc(cell)) == (["compiled"], True)
        assert f", {minor};" in device_code(cell)


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("void* go(PyFrame*) { return (void*)&launch<5>; }", "_Z4fillILi5EEvPi"),
        (
            "template <int N> __device__ int total = N;\n"
            "void go(PyFrame* p) { cudaMemcpyFromSymbol(p, total<5>, 4); }",
            "_Z5totalILi5EE",
        ),
    ],
    ids=["a kernel", "a variable"],
)
def test_an_instance_that_only_the_bindings_ask_for_is_in_the_device_code(tmp_path, code, name):
    for cell in cells_of(tmp_path, KERNEL + MODULE + code):
        cell.run(*command(cell, "nvcc"))
        assert name in device_code(cell)
