"""`multiply(row_starts, columns, values, x, y)` sets y to A x, for any framework's GPU tensors."""

from pathlib import Path

from tvm_ffi import load_module

# In an editable install, the package has a second folder for its libraries.
_candidates = (Path(folder, "native", "libspmv.so") for folder in __path__)
_library = load_module(str(next(path for path in _candidates if path.exists())))

multiply = _library.multiply
vendor = _library.vendor
