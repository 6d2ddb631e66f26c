"""Repairs real wheels from PyPI, with zipfile, auditwheel, uv and the loader as the judges."""

import filecmp
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import repair_inputs as inputs

INTEL = ["libimf.so", "libintlc.so.*", "libirng.so", "libsvml.so", "libsycl.so.*"]
# Each wheel, with the libraries to exclude, and a binary that must load with no `import torch`.
WHEELS: list[tuple[str, list[str], str | None]] = [
    ("torchao==0.18.0", [], "torchao/_C_cutlass_90a.abi3.so"),
    ("bitsandbytes==0.50.2", INTEL, "bitsandbytes/libbitsandbytes_cuda130.so"),
    ("apache-tvm-ffi==0.1.16", [], "tvm_ffi/lib/libtvm_ffi_testing.so"),
    ("kt-kernel==0.7.2", [], None),
    ("sgl-deep-ep==0.1.2.post1", [], None),
    (inputs.SGLANG, [], None),
    ("sgl-kernel==0.3.21", ["libnuma.so.1"], None),
]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def require(condition: object, fault: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {fault}")


def repair(wheel: Path, out: Path, flags: list[str]) -> Any:
    printed = output_of(inputs.BINARY, "repair", "--json", "-w", out, *flags, wheel)
    return json.loads(printed)["wheels"][0]


def install(site: Path, *requirements: str | Path) -> None:
    target = ["--python-version=3.12", "--python", sys.executable, f"--target={site}"]
    output_of("uv", "pip", "install", "-q", *target, *requirements)


def require_found(site: Path, report: Any) -> int:
    """Every library that is in site-packages must be found there by the loader."""
    found = 0
    for binary in report["changed"]:
        listing = output_of("ldd", site / binary["member"])
        for library in report["libraries"]:
            places = [site / folder / library["name"] for folder in library["folders"]]
            places += [site / library["member"]] if library["member"] else []
            places = [place for place in places if place.exists()]
            if binary["member"] in library["needed_by"] and places:
                match = re.search(rf"{re.escape(places[0].name)} => (/\S+)", listing)
                require(match and Path(match[1]).resolve() in places, f"{places[0]} is not found")
                found += 1
    return found


def prove(work: Path, site: Path, requirement: str, excluded: list[str], load: str | None) -> None:
    flags = [f"--exclude={glob}" for glob in excluded]
    report = repair(inputs.download(requirement), work / "once", flags)
    wheel = Path(report["output"])
    inputs.require_sound(wheel)
    again = repair(wheel, work / "twice", flags)["output"]
    require(filecmp.cmp(wheel, again, shallow=False), "a second repair changed the wheel")

    judged = json.loads(output_of("auditwheel", "show", "--json", "--ldpaths=", wheel))["sym_tag"]
    shown = json.loads(output_of(inputs.BINARY, "show", "--json", *flags, wheel))["wheels"][0][
        "tag"
    ]
    require(shown == judged, f"the tag is {shown}, but auditwheel finds {judged}")

    install(site, "--no-cache", "--no-deps", wheel)
    found = require_found(site, report)
    if load:
        output_of(sys.executable, "-c", f"import ctypes; ctypes.CDLL({str(site / load)!r})")
    print(
        f"| {requirement} | {shown} | {len(report['changed'])} | {found} | {load or ''} |",
        flush=True,
    )
    for folder in ["once", "twice"]:
        shutil.rmtree(work / folder)


def prove_bundling(work: Path, site: Path) -> None:
    wheel = inputs.cublas_user(work, site / "nvidia/cu13/lib")
    report = repair(wheel, work / "bundled", ["--include=libcublas*"])
    shutil.rmtree(site)
    install(site, "--no-cache", report["output"])
    call = f"import ctypes; print(ctypes.CDLL({str(site / 'user/ext.so')!r}).version())"
    require(output_of(sys.executable, "-c", call) == "13\n", "the bundled cuBLAS does not answer")
    print("\nBundled cuBLAS loads and answers, with the original removed.")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder).resolve()
        site = work / "site-packages"
        install(site, "torch==2.11.0")
        print("| Wheel | Tag, as auditwheel finds | Binaries patched | Links followed | Loaded |")
        print("|---|---|--:|--:|---|")
        for requirement, excluded, load in WHEELS:
            prove(work, site, requirement, excluded, load)
        prove_bundling(work, site)


if __name__ == "__main__":
    main()
