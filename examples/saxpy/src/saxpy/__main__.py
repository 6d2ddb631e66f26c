"""Checks the installed package."""

import platform

from saxpy import has_gpu, saxpy

result = saxpy(2, [1, 2, 3], [10, 20, 30])
print(f"Python {platform.python_version()} on the {'GPU' if has_gpu() else 'CPU'}: {result}")
raise SystemExit(result != [12, 24, 36])
