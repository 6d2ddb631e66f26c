"""The parts that programs.py makes programs of, and the library that those include.

In a part, `@` becomes a suffix of its own, `$T` a type and `$N` a small positive constant. Types
and constants come from earlier parts too, so a use of Python can travel far before it takes effect.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Part:
    code: str
    # What it adds to the program's result.
    value: str = "0"
    # What later parts may use.
    type: str = ""
    constant: str = ""
    header: str = ""


# Laid out as torch is: a core, and bindings that include Python.h and add to the core's names.
LIBRARY = {
    "core.h": """#pragma once
struct _object;
namespace base { struct Error { char code[3]; }; template <class T> int rank(T) { return 1; } }
namespace lib {
using namespace base;
struct Tensor { _object* owner; int size() const { return 7; } };
template <class T> struct Trait { static constexpr int value = 2; };
template <class T> struct Box { T item; };
inline int pick(double) { return 3; }
template <class T> int describe(const T&) { return 4; }
struct Later;
int scaled(int x, int factor);
inline int scaled(int x, int factor) { return x * factor; }
}
""",
    "bindings.h": """#pragma once
#include <Python.h>
#include <lib/core.h>
#include <cfloat>
#include <ctime>
#define LIB_NEW (PY_MINOR_VERSION > 11)
namespace lib {
struct Error { PyObject object; };
struct Later { char bytes[PY_MINOR_VERSION]; };
struct Handle { PyObject* object; };
using Header = PyVarObject;
template <> struct Trait<Handle> { static constexpr int value = 5; };
inline int pick(long) { return PY_MINOR_VERSION; }
inline int rank(short) { return sizeof(PyObject); }
inline int describe(const Tensor&) { return PY_MINOR_VERSION + 1; }
inline int only_bound() { return sizeof(PyTypeObject); }
constexpr int header_size = sizeof(PyObject);
int scaled(int x, int factor = PY_MINOR_VERSION);
}
""",
    "special.h": """#pragma once
#include <lib/bindings.h>
namespace lib { template <> struct Trait<char> { static constexpr int value = sizeof(PyObject); }; }
""",
    "later.h": """#pragma once
#include <lib/core.h>
namespace lib { template <class T> int pick_later(T x) { return describe(x); } }
#include <lib/bindings.h>
""",
    "extension.h": "#pragma once\n#include <lib/core.h>\n#include <lib/bindings.h>\n",
}

C = [
    Part("typedef $T alias@;", "sizeof(alias@)", type="alias@"),
    Part("enum { size@ = $N };", "size@", constant="size@"),
    Part("typedef struct { char a; $T b[$N]; } pair@;", "sizeof(pair@)", type="pair@"),
    Part("typedef struct __attribute__((packed)) { char a; $T b; } tight@;", type="tight@"),
    Part("typedef struct { $T a; } __attribute__((aligned(64))) wide@;", type="wide@"),
    # nvcc itself refuses this pragma right after `std::vector<int> all(3, 2);`.
    Part(
        "struct q@;\n#pragma pack(push, 1)\ntypedef struct { char a; $T b; } p@;\n"
        "#pragma pack(pop)",
        type="p@",
    ),
    Part(
        "static int f@(int digit) { int ctr = digit, getter = $N; return ctr + getter; }", "f@(2)"
    ),
    Part('static const char* text@ = "Py_None: a PyObject for pybind11";', "strlen(text@)"),
    Part("/* PyObject, PY_MINOR_VERSION */\n\n\nenum { line@ = __LINE__ };", "line@"),
    Part(
        "#if PY_MINOR_VERSION > 11\n\n#endif\nint at@(void) { return __builtin_LINE(); }", "at@()"
    ),
    Part("static int on@;\n__attribute__((constructor)) static void s@(void) { on@ = $N; }", "on@"),
    Part("__attribute__((weak, noinline)) int weak@(void) { return $N; }", "weak@()"),
    Part("static const short table@[] = {$N, $N, 9};", "table@[0] * table@[1]"),
    Part("static long counted@ = __COUNTER__;", "counted@"),
    Part("static const char* file@ = __FILE__;", "strlen(strrchr(file@, '/'))"),
    Part("static double root@(double x) { return floor(sqrt(x)); }", "(long)root@($N * 50.0)"),
    Part(
        "static int by@(int x) { switch (x) { case 1: return $N; default: return x; } }", "by@($N)"
    ),
    Part("", "SIZEOF_LONG + INT_MAX % 7 + EINVAL"),
]

C_WITH_PYTHON = [
    Part("", constant="PY_MINOR_VERSION"),
    Part("", type="PyObject"),
    Part("", type="PyTypeObject"),
    Part("", type="digit"),
    Part("", type="Py_ssize_t"),
    Part(
        "#if PY_VERSION_HEX >= 0x030c0000\ntypedef int v@;\n#else\ntypedef char v@;\n#endif",
        type="v@",
    ),
    Part("#ifdef Py_GIL_DISABLED\n#define GIL@ 1\n#else\n#define GIL@ 2\n#endif", constant="GIL@"),
    Part("", "offsetof(PyVarObject, ob_size)", header="stddef.h"),
    Part("", "Py_GetVersion()[3]"),
    Part(
        "static int none@(PyObject* o) { return o == Py_None; }",
        "none@(0) + Py_TPFLAGS_DEFAULT % 97",
    ),
]

CXX = [
    Part("using use@ = $T;", type="use@"),
    Part("constexpr int k@ = $N + sizeof($T) % 5;", "k@", constant="k@"),
    Part("template <class T, int N> struct arr@ { T a[N]; };\nusing a@ = arr@<$T, $N>;", type="a@"),
    Part("template <class T = $T> int size@() { return sizeof(T); }", "size@()"),
    Part("int o@(int) { return 1; }\nint o@(long) { return $N; }", "o@(1) + 3 * o@(1L)"),
    Part("struct last@ final { $T a; int get() const { return $N; } };", "last@{}.get()", "last@"),
    Part("namespace { struct [[nodiscard]] own@ { $T a; }; }", "sizeof(own@)"),
    Part("namespace n@ { inline namespace v { enum { i = $N }; } }\nnamespace m@ = n@;", "m@::i"),
    Part("auto lambda@ = [](auto type) { return sizeof(type) + $N; };", "lambda@(1.0)"),
    Part("struct b@ { virtual int f() { return $N; } };\nb@* made@ = new b@;", "made@->f()"),
    Part("int t@() { try { throw int($N); } catch (int error) { return error; } }", "t@()"),
    Part("std::vector<int> all@($N, 2);", "all@.size()", header="vector"),
    Part("using row@ = std::array<$T, $N>;", "sizeof(row@)", "row@", header="array"),
    Part("", "lib::Tensor().size()", "lib::Tensor", header="lib/core.h"),
    Part("using box@ = lib::Box<$T>;", "lib::Trait<box@>::value", "box@", header="lib/core.h"),
    Part("", "lib::pick(1.0) + lib::scaled(2, $N)", header="lib/core.h"),
]

# Each of these compiles without the bindings too, or names nothing that looks like Python's.
CXX_WITH_PYTHON = [
    Part("", "sizeof(lib::Error)", "lib::Error", header="lib/extension.h"),
    Part("", "lib::pick(1L)", header="lib/extension.h"),
    Part("", "lib::rank(short(1))", header="lib/extension.h"),
    Part("", "lib::pick_later(lib::Tensor())", header="lib/later.h"),
    Part("", "describe(lib::Tensor())", header="lib/extension.h"),
    Part("", "lib::only_bound()", header="lib/extension.h"),
    Part("", "lib::scaled(2)", header="lib/extension.h"),
    Part("", constant="lib::Trait<char>::value", header="lib/special.h"),
    Part("", constant="lib::header_size", header="lib/extension.h"),
    Part("", type="lib::Header", header="lib/extension.h"),
    Part("", constant="(LIB_NEW + 1)", header="lib/extension.h"),
    Part(
        "namespace u@ { using namespace lib; int f() { return pick(2L); } }",
        "u@::f()",
        header="lib/extension.h",
    ),
    Part(
        "template <class T, int = sizeof(T)> int whole@(int) { return sizeof(T); }\n"
        "template <class T> int whole@(...) { return 0; }",
        "whole@<lib::Later>(0)",
        header="lib/extension.h",
    ),
]

# A kernel's template, and the statement that instantiates it: from a plain function or a binding.
KERNELS = [
    ("template <int N> __global__ void k@(int* p) { *p = N; }", "k@<$N><<<1, 1>>>(0);"),
    ("template <class T> __global__ void k@(int* p) { *p = sizeof(T); }", "k@<$T><<<1, 1>>>(0);"),
    ("__global__ void k@(int* p) { for (int i = 0, ctr = $N; i < ctr; ++i) p[i] = i; }", ""),
    ("namespace { __global__ void k@(int* p) { *p = sizeof($T); } }", "k@<<<1, 1>>>(0);"),
    (
        "__constant__ int c@ = $N;\n__global__ void __launch_bounds__(64) k@(int* p) { *p = c@; }",
        "",
    ),
    ("template <int N> __device__ int d@ = N;", "void* p@; cudaGetSymbolAddress(&p@, d@<$N>);"),
    (
        "template <int N> __global__ void k@(int* p) { *p = N; }\n"
        "template <int N> struct go@ final { static void run() { k@<N><<<1, 1>>>(0); } };",
        "go@<$N>::run();",
    ),
    (
        "template <class T> __device__ int f@(T*) { return sizeof(T); }\n"
        "__device__ int f@(char*) { return $N; }\n"
        "template <class T> __global__ void k@(int* p) { *p = f@((T*)0); }",
        "using arg@ = $T; k@<arg@><<<1, 1>>>(0);",
    ),
]

# Each has a place for such statements.
BINDINGS = [
    Part("PyObject* bind@(PyObject* self) { $S return self; }"),
    Part("static PyMethodDef methods@[] = {{0}};\nvoid* bind@(void) { $S return methods@; }"),
]
PYBIND11 = Part(
    'void bind@(pybind11::module_& m) { m.def("f", [] { $S return $N; }); }',
    header="pybind11/pybind11.h",
)
