"""Makes CUDA programs from seeds, and a library, in torch's place, whose three versions differ."""

import random

VERSIONS = ["2.11.0", "2.12.1", "2.13.0"]

# A declaration with a slot, what each version puts there, and a use of it in a kernel. The uses
# read `x` and `p`, and may read `q`, which may be `p`.
PARTS: list[tuple[str, list[str], str]] = [
    ("DEVICE int twice(int x) { return x * 2; }$", ["", "\n\n", "\n"], "twice(x)"),
    ("struct Plain { int a; float b; };$", ["", "\n", ""], "((Plain*)p)->a"),
    ("struct Grown { int a; $ };", ["", "int more;", "int more;"], "((Grown*)p)[x].a"),
    ("struct Tail { int a; $ };", ["", "int more;", "int more, most;"], "((Tail*)p)->a"),
    ("struct Moved { $ };", ["int a, b;", "int a, b;", "int b, a;"], "((Moved*)p)->b"),
    ("struct Typed { $ a; };", ["int", "unsigned", "short"], "(((Typed*)p)->a >> 3)"),
    ("struct __align__($) Wide { int a, b; };", ["4", "8", "8"], "sum(*(Wide*)p)"),
    ("struct $ Tight { char a; int b; };", ["", "", "__attribute__((packed))"], "((Tight*)p)->b"),
    ("constexpr int limit = $;", ["7", "7", "9"], "(x % limit)"),
    ("constexpr int unused = $;", ["1", "2", "3"], "x"),
    ("enum Kind { first, $ last };", ["", "middle,", "middle,"], "(x == last)"),
    ("DEVICE int clamp(int x) { return x > 5 ? $ : x; }", ["5", "5", "4"], "clamp(x)"),
    ("DEVICE int same(int x) { return $; }", ["x + x", "2 * x", "x + x"], "same(x)"),
    ("DEVICE float half_of(float x) { return $; }", ["x / 2", "x / 2", "x / 2.0"], "half_of(x)"),
    ("DEVICE int by_default(int x, int y = $) { return x * y; }", ["3", "4", "3"], "by_default(x)"),
    ("template <class T> struct Trait { enum { n = $ }; };", ["2", "2", "4"], "Trait<int>::n"),
    ("DEVICE int standard() { return __cplusplus > $; }", ["201703L"] * 3, "standard()"),
    ("DEVICE int line() { return __LINE__; }$", [""] * 3, "line()"),
    ("DEVICE int load($ int* p) { return *p + *p; }", ["", "volatile", ""], "load(p)"),
    # Unoptimised PTX does not show these.
    ("struct alignas($) Four { int v[4]; };", ["8", "16", "8"], "(*(Four*)p = *(Four*)q).v[1]"),
    (
        "DEVICE int plus(int a, int b) { return $; }",
        ["(unsigned)a + b", "a + b", "a + b"],
        "(plus(x, 1) < x)",
    ),
    (
        'DEVICE int tick(int* p) { int v; asm $("atom.inc.u32 %0, [%1], 9;" : "=r"(v) : "l"(p));'
        " return v; }",
        ["volatile", "volatile", ""],
        "(tick(q), x)",
    ),
    (
        "struct Near { typedef int* $ P; }; DEVICE int reread(Near::P a, Near::P b) {"
        " a[0] = get(b); a[1] = get(b) + 1; return get(b); }",
        ["", "", "__restrict__"],
        "reread(p, q)",
    ),
    (
        "DEVICE int* rounded(int* p) { return (int*)__builtin_assume_aligned(p, $); }",
        ["4", "16", "16"],
        "(rounded(q)[0] + rounded(q)[1] + rounded(q)[2] + rounded(q)[3])",
    ),
    (
        "DEVICE int quarter(int x) { if (x < 0) $; return x / 4; }",
        ["", "", "__builtin_unreachable()"],
        "quarter(x)",
    ),
    (
        "DEVICE int total(int* p, int n) { int s = 0;\n#pragma unroll $\n"
        "for (int i = 0; i < n; ++i) s += p[i]; return s; }",
        ["2", "2", "8"],
        "total(p, x)",
    ),
]
# Each is in a header of its own, which only some programs include.
HINTS: list[tuple[str, list[str], str]] = [
    ("static __device__ $ int pair[2] = {1, 2};", ["", "const", ""], "(pair[0] + pair[x & 1])"),
    (
        "$ DEVICE int given(int* p) { return p ? 1 : 2; }",
        ["", "__attribute__((nonnull))", ""],
        "given(*(int**)q)",
    ),
    ("static __constant__ int table[2] = {1, $};", ["2", "3", "2"], "table[x & 1]"),
    (
        "DEVICE int swap(int* $ a, int* $ b) { *a = 1; *b = 2; return *a; }",
        ["__restrict__", "", ""],
        "swap(p, q)",
    ),
    ("typedef int* $ Pointer;", ["", "", "__restrict__"], "store<Pointer>(p, q)"),
    (
        "DEVICE int small(int x) { $; return x / 4; }",
        ["", "__builtin_assume(x >= 0)", ""],
        "small(x)",
    ),
    ("$ static __device__ int far(int x) { return x ^ 3; }", ["", "__noinline__", ""], "far(x)"),
    (
        "$ static __device__ __noinline__ int next(int* p) { return ++*p; }",
        ["__attribute__((const))", "", ""],
        "(next(p) + next(p))",
    ),
]
ONE_OF_EACH = len(PARTS) + len(HINTS)
HEAD = """#pragma once
#define DEVICE static __device__ inline
DEVICE int get(const int* p) { return *p; }
template <class T> DEVICE int sum(T t) { return t.a + t.b; }
template <class P> DEVICE int store(P a, P b) { *a = 1; *b = 2; return *a; }
"""


def library(version: str) -> dict[str, str]:
    """Headers, by their paths in site-packages."""
    at = VERSIONS.index(version)
    lines = [text.replace("$", slots[at]) for text, slots, _ in PARTS]
    bound = f"#define BOUND {[128, 128, 256][at]}"
    files = {"core.h": "\n".join([HEAD, bound, *lines, ""])}
    for number, (text, slots, _) in enumerate(HINTS):
        files[f"hint{number}.h"] = text.replace("$", slots[at]) + "\n"
    return {f"torch/include/lib/{name}": text for name, text in files.items()}


def generate(seed: int) -> str:
    """Its kernel is k_SEED. The first seeds use one part each, so that a few cover them all."""
    chance = random.Random(seed)
    pool = PARTS[:2] if chance.random() < 0.25 else PARTS
    uses = [part[2] for part in chance.choices(pool, k=chance.randint(1, 3))]
    lines = ["#include <lib/core.h>"]
    if seed < len(PARTS):
        uses = [PARTS[seed][2]]
    elif seed < ONE_OF_EACH or chance.random() < 0.25:
        number = (seed - len(PARTS)) % len(HINTS)
        lines.append(f"#include <lib/hint{number}.h>")
        uses.append(HINTS[number][2])
    bound = "__launch_bounds__(BOUND)" * (chance.random() < 0.1)
    body = " ".join(f"x = x * {chance.randint(2, 9)} + {use};" for use in uses)
    if chance.random() < 0.4:
        body = f"for (int i = 0; i < {chance.choice(['3', 'limit', '*q'])}; ++i) {{ {body} }}"
    kernel = f"__global__ void {bound} k_{seed}(int* p, int* q) {{ int x = *q; {body} *p = x; }}"
    launch = f"void launch_{seed}(int* p) {{ k_{seed}$<<<1, 1>>>(p, p); }}"
    lines += chance.choice(
        [
            [kernel, launch.replace("$", "")],
            ["namespace {", kernel, "}", launch.replace("$", "")],
            # No name of this one is external, so nvcc would draw one for the unit.
            [f"template <int> {kernel}", f"template __global__ void k_{seed}<1>(int*, int*);"],
        ]
    )
    return "\n".join([*lines, ""])
