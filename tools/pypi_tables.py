"""Writes data/spdx.toml and data/classifiers.toml from the packages that PyPI itself asks.

Run it with: uv run --no-project --with packaging --with trove-classifiers tools/pypi_tables.py
"""

import textwrap
from collections.abc import Iterable
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

DATA = Path(__file__).resolve().parent.parent / "data"
MADE_BY = "Written by tools/pypi_tables.py"


def words(names: Iterable[str]) -> str:
    lines = textwrap.fill(" ".join(sorted(names)), 100, break_on_hyphens=False)
    return f"'''\n{lines}\n'''"


def main() -> None:
    spdx = import_module("packaging.licenses._spdx")
    (DATA / "spdx.toml").write_text(
        f"# SPDX's identifiers, in lower case. {MADE_BY}, from packaging {version('packaging')}.\n"
        f'version = "{spdx.VERSION}"\n'
        f"licences = {words(spdx.LICENSES)}\n"
        f"exceptions = {words(spdx.EXCEPTIONS)}\n"
    )
    classifiers = "\n".join(sorted(import_module("trove_classifiers").classifiers))
    (DATA / "classifiers.toml").write_text(
        f"# The classifiers that PyPI takes. {MADE_BY}, from trove-classifiers.\n"
        f'version = "{version("trove-classifiers")}"\n'
        f"classifiers = '''\n\n{classifiers}\n'''\n"
    )


if __name__ == "__main__":
    main()
