"""Declarations of the bindings that change a program although nothing in it names them."""

import pytest
from bindings_lab import cells_of, command
from cc_lab import run, value_of, write

COUNTER = """inline int seen, two = 2;
inline int bump(int = 0) { return ++seen; }
inline int (*bumps[])(int) = {bump};
inline int operator""_up(unsigned long long) { return bump(); }
struct Bump { operator int() const { return bump(); } };
inline Bump bumper;
enum class Mode { fast };
struct Hook { template <class... T> Hook(T...) { bump(); } };
template <class T> struct Once { static inline int done = bump(); };
template <class T> struct Enrolled { static Hook hook; Enrolled() { (void)&hook; } };
template <class T> Hook Enrolled<T>::hook(1);
struct Registry { template <class T> static int id() { return Once<T>::done; } };
struct Family { template <class T> static inline int id = bump(); };
using IntOnce = Once<int>;
struct Tensor {};
enum class Kind { Tensor };
"""
# Each of the bindings' declarations calls bump() once, and nothing names it.
EFFECTS = [
    "static int once = ++seen;",
    "static int once = seen++ + sizeof(PyFrame);",
    "static int once = (seen = 1);",
    "static int once = seen += 1;",
    "static int once = bump();",
    "static int once = (bump)(0);",
    "static int once = bumps[0](0);",
    "static int once = 1_up;",
    "static int once = bumper;",
    "static int once = Bump{};",
    "static int none = 0, once = bumper;",
    "static PyFrame once = {{static_cast<char>(bumper)}};",
    "static Hook once;",
    "static Hook once{1};",
    'static Hook once("name");',
    "static Hook once(two);",
    "static Hook once(two * two, 1);",
    "static Hook once(Mode::fast);",
    "static Hook once(&bump);",
    "static Hook once([] {});",
    "static Hook once(Bump{});",
    "static Hook once(sizeof(PyFrame));",
    "namespace { const Hook once(nullptr); }",
    "template struct Once<int>;",
    "struct Own {}; template struct Once<Own>;",
    "struct Own { static inline int once = bump(); };",
    "struct Own { inline static const Hook once{1}; };",
    "struct Own { static Hook once; }; inline Hook Own::once(1);",
    "static struct Own { Own() { bump(); } } once;",
    "struct Own { int a = bump(); }; auto [once] = Own();",
    "static int once{seen = 1};",
    'static Hook once("name", Kind::Tensor);',
    'static Hook once("name", .5);',
    "static Hook once(two && true);",
    "static void start() __attribute__((constructor)); static void start() { bump(); }",
    "inline int spare() { return Registry::id<int>(); }",
    "inline int spare() { return Family::id<int>; }",
    "inline int spare() { return IntOnce::done; }",
    'template <class T> inline Hook hook("name"); inline void* spare() { return &hook<int>; }',
    """struct Own { template <class T> static int id; };
    template <class T> int Own::id = bump();
    inline int spare() { return Own::id<int>; }""",
    "inline int spare() { return Once<int>::done; }",
    "template <class T> int get() { return Once<T>::done; } inline int f() { return get<int>(); }",
    "struct Own : Enrolled<Own> { Own() {} };",
    "template <class T> int once = bump(); inline int spare() { return once<int>; }",
    "static int* none = nullptr; static int once = -(--*(none = &(seen = 2)));",
]


def compiled(tmp_path, library, bindings, value, before=""):
    cell, _ = cells_of(tmp_path, f"{before}\nint value() {{ return {value}; }}")
    headers = {"tensor.h": library, "bindings.h": f"#include <Python.h>\n{bindings}\n"}
    write(cell.site / "torch/include/torch", headers)
    cell.run(*command(cell, "g++", "-std=c++20"))
    return cell.source


@pytest.mark.parametrize("effect", EFFECTS)
def test_an_initialiser_of_the_bindings_runs(tmp_path, effect):
    assert value_of(compiled(tmp_path, COUNTER, effect, "seen"), "a.o") == 1


@pytest.mark.parametrize(
    ("bindings", "symbol"),
    [
        ("struct Own { int f(); }; int Own::f() { return 1; }", "T _ZN3Own1fEv"),
        ('extern "C" { static void f() {} void api() __attribute__((alias("f"))); }', "T api"),
        ('__attribute__((used, section("entries"))) static constexpr int entry = 1;', "entry"),
    ],
)
def test_what_the_linker_may_look_for_stays(tmp_path, bindings, symbol):
    assert symbol in run(["nm", "a.o"], compiled(tmp_path, "", bindings, 0)).stdout


LIBRARY = """#include <type_traits>
template <class T> inline constexpr int width = 0;
template <class T, class = void> struct Size { static const int n = 0; };
namespace outer::inner { template <class T> struct Size { static const int n = 0; }; }
struct V { operator int() const { return 0; } };
template <class T> struct Box { T held; Box(T t) : held(t) {} };
inline int pick(long) { return 0; }
namespace lib { inline int late(); inline int call() { return lib::late(); } }
"""
OWN_CLASSES = """struct One { static const int n = 1; operator int() const { return 1; } };
template <class T> struct Any : One { using type = void; };
struct Wide { char bytes[32]; Wide(const char*) {} };
"""
# With the declaration the expression gives 1, and without it, it compiles all the same.
CHOICES = [
    ("template <> inline constexpr int width<float> = One::n;", "width<float>"),
    ("template <class T> inline constexpr int width<T*> = Any<T>::n;", "width<int*>"),
    ("template <class T> struct Size<T, typename Any<T>::type> : One {};", "Size<int>::n"),
    ("template <class T> requires(Any<T>::n == 1) struct Size<T> : One {};", "Size<int>::n"),
    (
        "template <class T, std::enable_if_t<Any<T>::n, int> = 0>\n"
        "int operator+(V, T) { return 1; }",
        "V() + 0",
    ),
    ("inline Any<V> operator+(V, V) { return {}; }", "V() + V()"),
    ("inline auto operator+(V, V) -> One { return {}; }", "V() + V()"),
    ("__attribute__((always_inline)) inline One operator+(V, V) { return {}; }", "V() + V()"),
    ("Box(const char*) -> Box<Wide>;", 'sizeof(Box("a")) == 32'),
    (
        "namespace outer { template <> struct inner::Size<int> : One {}; }",
        "outer::inner::Size<int>::n",
    ),
    ("namespace lib { inline int late() { return 1; } }", "lib::call()"),
    ("static int level = 2; static int once = level >>= 1;", "level"),
    ("inline int pick(int) { return 1; }", "[n = 1]() mutable { return n-->pick(0); }() == 0"),
]


@pytest.mark.parametrize(("bindings", "value"), CHOICES)
def test_the_compiler_chooses_as_it_would_with_all_of_the_bindings(tmp_path, bindings, value):
    assert value_of(compiled(tmp_path, LIBRARY, OWN_CLASSES + bindings, value), "a.o") == 1


def test_a_template_parameter_hides_a_name_only_in_its_template(tmp_path):
    own = "struct S { template <int pick> void g() {} int f() { return pick(0); } };"
    source = compiled(tmp_path, LIBRARY, "inline int pick(int) { return 1; }", "S().f()", own)
    assert value_of(source, "a.o") == 1


def test_the_bindings_tables_and_prototypes_cost_nothing(tmp_path):
    bindings = """#include <Python.h>
        namespace py { struct handle { PyFrame frame; }; constexpr char name[] = "a"; }
        PyFrame make(py::handle), from(const py::handle& h), of(Mode mode), by(int (*)(int));
        PyFrame other(py::handle*, int = 0);
        struct Slot;
        static PyFrame first = {{static_cast<char>(sizeof(py::handle)), (1 << 2) | -1}};
        static const PyFrame* table[] = {&first, reinterpret_cast<const PyFrame*>(py::name),
                                         reinterpret_cast<PyFrame*>(other), nullptr};
    """
    cells = cells_of(tmp_path, "int value() { return 7; }")
    for cell, outcome in zip(cells, ["compiled", "shared"], strict=True):
        write(cell.site / "torch/include/torch", {"tensor.h": COUNTER, "bindings.h": bindings})
        assert cell.run(*command(cell, "g++")) == [outcome]
