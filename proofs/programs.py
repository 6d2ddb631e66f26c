"""Makes a C, C++ or CUDA program from a seed. Each defines `long value_SEED(void)`."""

import random
import re

import program_parts as parts


class Program:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.seed = seed
        self.suffix = self.random.choices([".c", ".cpp", ".cu"], [3, 4, 3])[0]
        self.types = ["char", "int", "double"]
        self.constants = ["1", "3", "8"]
        self.headers = ["Python.h"]
        self.code: list[str] = []
        self.values: list[str] = []
        self.count = 0

    def fill(self, text: str) -> str:
        def choose(slot: re.Match[str]) -> str:
            pool = self.types if slot[0] == "$T" else self.constants
            # The newest are the likeliest, so that chains form.
            return self.random.choices(pool, range(1, len(pool) + 1))[0]

        return re.sub(r"\$[TN]", choose, text).replace("@", f"_{self.seed}_{self.count}")

    def add(self, part: parts.Part, statements: str = "") -> None:
        self.count += 1
        self.code.append(self.fill(part.code).replace("$S", statements))
        self.values.append(self.fill(part.value))
        self.types += [self.fill(part.type)] * bool(part.type)
        self.constants += [self.fill(part.constant)] * bool(part.constant)
        self.headers += [part.header] * bool(part.header)

    def add_kernel(self) -> str:
        """Returns the statement that is left for a binding to make."""
        kernel, launch = self.random.choice(parts.KERNELS)
        self.add(parts.Part(kernel))
        launch = self.fill(launch)
        if self.random.random() < 0.5:
            return launch
        self.add(parts.Part("void launch@() { $S }"), launch)
        return ""

    def text(self) -> str:
        chance, is_c = self.random.random, self.suffix == ".c"
        free = parts.C + ([] if is_c else parts.CXX * 2)
        bound = parts.C_WITH_PYTHON + ([] if is_c else parts.CXX_WITH_PYTHON)
        steps = [self.random.choice(free) for _ in range(self.random.randint(2, 8))]
        # Seldom more than one, since any use that is noticed would hide one that is not.
        for _ in range(self.random.choices([0, 1, 2], [4, 5, 1])[0]):
            steps.insert(self.random.randrange(len(steps)), self.random.choice(bound))
        for step in steps:
            self.add(step)
        kernels = self.random.randint(1, 3) if self.suffix == ".cu" else 0
        launches = " ".join(self.add_kernel() for _ in range(kernels))
        if chance() < (0.6 if kernels else 0.1):
            use_pybind11 = not is_c and chance() < 0.1
            self.add(
                parts.PYBIND11 if use_pybind11 else self.random.choice(parts.BINDINGS), launches
            )
        else:
            self.add(parts.Part("void launch@(void) { $S }"), launches)
        if not is_c and chance() < 0.5:
            self.headers.append("pybind11/pybind11.h" if chance() < 0.06 else "lib/extension.h")
        if chance() < 0.5:
            self.random.shuffle(self.headers)

        self.values += [f"sizeof({self.types[-1]})", self.constants[-1]]
        lines = [f"#include <{header}>" for header in dict.fromkeys(self.headers)] + self.code
        linkage = "" if is_c else 'extern "C" '
        lines.append(f"{linkage}long value_{self.seed}(void) {{ unsigned long sum = 0;")
        lines += [f"  sum = sum * 31 + ({value});" for value in self.values if value != "0"]
        return "\n".join([*lines, "  return sum;", "}", ""])


def generate(seed: int) -> tuple[str, str]:
    """The file's name and its text."""
    program = Program(seed)
    return f"p{seed}{program.suffix}", program.text()
