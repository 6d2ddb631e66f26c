"""Prints, as name=value lines, what extensions need to know of this Python, and of one package.

The argument is "itself", "tvm_ffi" or "torch".
"""

import sys

# With -c the project comes first, and its modules could hide the installed ones.
sys.path[:] = [entry for entry in sys.path if entry]


def tvm_ffi_facts() -> list[tuple[str, str]]:
    import importlib
    import importlib.util
    from pathlib import Path

    spec = importlib.util.find_spec("tvm_ffi")
    if spec is None or spec.origin is None:
        raise ImportError("there is no module named tvm_ffi")
    # The package is not run, since it would import torch wherever that is installed.
    sys.modules["tvm_ffi"] = importlib.util.module_from_spec(spec)
    libinfo = importlib.import_module("tvm_ffi.libinfo")
    site = Path(spec.origin).parents[1]

    def as_installed(text: str) -> str:
        """libinfo resolves links."""
        path = Path(text)
        inside = path.is_relative_to(site.resolve())
        return str(site / path.relative_to(site.resolve()) if inside else path)

    folders = dict.fromkeys([libinfo.find_include_path(), libinfo.find_dlpack_include_path()])
    facts = [("tvm_ffi_include", as_installed(folder)) for folder in folders]
    return [*facts, ("tvm_ffi_library", as_installed(libinfo.find_libtvm_ffi()))]


def torch_facts() -> list[tuple[str, str]]:
    import torch

    defines = [f"_GLIBCXX_USE_CXX11_ABI={int(torch._C._GLIBCXX_USE_CXX11_ABI)}"]
    for name in ("PYBIND11_COMPILER_TYPE", "PYBIND11_STDLIB", "PYBIND11_BUILD_ABI"):
        value = getattr(torch._C, f"_{name}", None)
        if value is not None:
            defines.append(f'{name}="{value}"')
    return [("torch_define", define) for define in defines]


def main(topic: str) -> None:
    import os
    import sysconfig

    facts = [
        ("suffix", sysconfig.get_config_var("EXT_SUFFIX")),
        ("platform", sysconfig.get_platform().replace("-", "_").replace(".", "_")),
    ]
    if topic == "tvm_ffi":
        facts += tvm_ffi_facts()
    elif topic == "torch":
        facts = torch_facts()
    for name, value in facts:
        sys.stdout.buffer.write(os.fsencode(f"{name}={value}\n"))


main(sys.argv[1])
