# This file differs among the builds in this wheel. It runs the copy for this Python and torch.


def _kernelwheel_run(copies: "dict[str, str]", serves: str) -> None:
    import importlib.util
    import os
    import sys
    import sysconfig

    def code_of(path: str) -> "types.CodeType":  # type: ignore[name-defined]  # noqa: F821
        with open(path, "rb") as file:
            return compile(file.read(), path, "exec")

    python = "{}.{}".format(*sys.version_info)
    python += "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
    facts = {"__version__": "none"}
    torch = importlib.util.find_spec("torch")
    if torch and torch.origin:
        exec(code_of(os.path.join(os.path.dirname(torch.origin), "version.py")), facts)
    series = ".".join(facts["__version__"].split(".")[:2])
    keys = [f"{python} {series}", f"{python} ", f" {series}", " "]
    found = [copies[key] for key in keys if key in copies]
    if not found:
        has = f"Python {python} and torch {facts['__version__']}"
        raise ImportError(f"{__name__} does not serve this environment, which has {has}. {serves}")
    del globals()["_kernelwheel_run"]
    exec(code_of(os.path.join(os.path.dirname(__file__), found[0])), globals())


_kernelwheel_run({}, "")
