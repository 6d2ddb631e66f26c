"""A build backend (PEP 517 and 660). Each hook runs the kernelwheel program."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping

from kernelwheel import find_program

Settings = Mapping[str, "str | list[str]"]


def _run(hook: str, settings: Settings | None, folder: str = ".") -> list[str]:
    command = [str(find_program()), "backend", hook, "--python", sys.executable]
    command += ["--out", os.path.abspath(folder)]
    for name, values in (settings or {}).items():
        for value in values if isinstance(values, list) else [values]:
            command.append(f"--setting={name}={value}")
    result = subprocess.run(command, stdout=subprocess.PIPE)
    if result.returncode != 0:
        # The program has said why, and a traceback would bury that.
        raise SystemExit(result.returncode)
    return os.fsdecode(result.stdout).split()


def get_requires_for_build_wheel(config_settings: Settings | None = None) -> list[str]:
    return _run("requirements", config_settings)


def get_requires_for_build_sdist(config_settings: Settings | None = None) -> list[str]:
    return []


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings | None = None
) -> str:
    return _run("metadata", config_settings, metadata_directory)[0]


def build_wheel(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    return _run("wheel", config_settings, wheel_directory)[0]


def build_editable(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    return _run("editable", config_settings, wheel_directory)[0]


def build_sdist(sdist_directory: str, config_settings: Settings | None = None) -> str:
    return _run("sdist", config_settings, sdist_directory)[0]


get_requires_for_build_editable = get_requires_for_build_wheel
prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
