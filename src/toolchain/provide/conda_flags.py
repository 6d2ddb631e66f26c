"""Takes conda's own folders out of the flags that this Python gives to extensions.

The argument is its prefix. They would let a wheel lean on conda's libraries, and keep two
Pythons from sharing a compile.
"""

import os
import pathlib
import re
import runpy
import sys

PREFIX = re.escape(sys.argv[1])
OPTIONS = "-isystem +|-I|-L|-B +|-Wl,-rpath,|-Wl,-rpath-link,"
OWN_FOLDER = re.compile(rf"({OPTIONS}){PREFIX}/\S*|-f(debug|file)-prefix-map=\S*")
COMMANDS = ["CC", "CXX", "CFLAGS", "CPPFLAGS", "LDFLAGS", "LDSHARED", "LDCXXSHARED", "BLDSHARED"]

for module in pathlib.Path(sys.argv[1]).glob("lib/python3.*/_sysconfigdata_*.py"):
    variables = runpy.run_path(str(module))["build_time_vars"]
    for name in variables.keys() & COMMANDS:
        variables[name] = " ".join(OWN_FOLDER.sub("", variables[name]).split())
    # It may be a hard link into the installer's cache.
    os.unlink(module)
    module.write_text(f"build_time_vars = {variables!r}\n", encoding="utf-8")
    for compiled in module.parent.glob(f"__pycache__/{module.stem}.*"):
        compiled.unlink()
