"""Imports an editable install's Python files from its project, and its libraries from here.

kernelwheel's backend adds a call of install() to this file.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType


class Finder:
    def __init__(self, places: dict[str, str]) -> None:
        # The folder or file in the project of each top-level name.
        self.places = places

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        parts = name.split(".")
        if parts[0] not in self.places:
            return None
        from importlib.util import spec_from_file_location

        source = os.path.join(self.places[parts[0]], *parts[1:])
        if len(parts) == 1 and os.path.isfile(source):
            return spec_from_file_location(name, source)
        folders = [source, os.path.join(os.path.dirname(__file__), *parts)]
        folders = [folder for folder in folders if os.path.isdir(folder)]
        init = os.path.join(source, "__init__.py")
        if os.path.isfile(init):
            return spec_from_file_location(name, init, submodule_search_locations=folders)
        # Python finds all that is no package through its parent's folders.
        if len(parts) > 1:
            return None
        # A namespace package may have further parts.
        others = (os.path.join(entry, name) for entry in sys.path)
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [*dict.fromkeys(filter(os.path.isdir, [source, *others]))]
        return spec


def install(places: dict[str, str]) -> None:
    sys.meta_path.insert(0, Finder(places))
