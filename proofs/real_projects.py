"""Takes real sdists as a new user would: `init`, then `build` for two Pythons, with a cold cache.

Then it builds each in another folder, and compares the wheels. All of it takes several processor
hours. Configs and wheels stay in build/real.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from dev_cache import dev_cache
from sdists import BINARY, SDISTS, download_sdist, python_flags
from usual_loop import run, unpack

FLAGS = {
    # What `init` cannot know.
    "torch-memory-saver": [
        "--environment=TMS_CUDA_MAJOR=13",
        "--environment=TMS_PLATFORM=cuda",  # or it takes hipcc wherever that is installed
        "--test-requires=numpy",  # which it imports, and does not declare
    ],
    # These only save time: each would build all its libraries again for the CPU alone.
    "torch-scatter": ["--environment=FORCE_ONLY_CUDA=1"],
    "torch-spline-conv": ["--environment=FORCE_ONLY_CUDA=1"],
    # It names four architectures, and each takes hours.
    "flash-attn": ["--gpu-arch=9.0"],
}
BY_DEFAULT = [name for name in SDISTS if name != "flash-attn"]
# Asking these for an architecture would fail them.
WITHOUT_KERNELS = {"torch-memory-saver"}
# Their sdists lack sources.
CANNOT_BUILD = {"fast-hadamard-transform"}


def build(name: str, folder: Path, out: Path, flags: list[str]) -> dict[str, Any]:
    source = unpack(download_sdist(SDISTS[name]), folder)
    run(BINARY, "init", source)
    out.mkdir(parents=True)
    config = Path(shutil.copy(source / "kernelwheel.toml", out)).read_text()
    # One is enough where the project lets its builder choose.
    archs = [] if "\ngpu-arch" in config or name in WITHOUT_KERNELS else ["--gpu-arch=9.0"]
    flags = [*archs, *FLAGS.get(name, []), *flags]
    result: dict[str, Any] = json.loads(
        subprocess.run(
            [BINARY, "build", source, "--json", "--out", out, *flags], stdout=subprocess.PIPE
        ).stdout
    )
    return result


def try_project(name: str, options: argparse.Namespace, work: Path) -> bool:
    out = BINARY.parents[1] / "real" / "projects" / name
    shutil.rmtree(out, ignore_errors=True)
    flags = [*python_flags(options.pythons.split(",")), f"--cache-dir={work}/cache"]
    first = build(name, work / "first", out, flags)
    cells = first["cells"]
    if not first["ok"]:
        error = next(cell["error"] for cell in cells if cell["error"])
        print(f"| {name} | failed: {error['cause']} ({error['hint']}) |", flush=True)
        return name in CANNOT_BUILD

    if not options.warm_again:
        flags.append(f"--cache-dir={work}/other-cache")
    again = build(name, work / "in/another/folder", work / "again", flags)
    same = again["ok"] and all(
        Path(a["wheel"]).read_bytes() == Path(b["wheel"]).read_bytes()
        for a, b in zip(cells, again["cells"], strict=True)
    )
    shared = sum(cell["compiles"]["shared"] for cell in cells)
    compiles = sum(sum(cell["compiles"].values()) for cell in cells)
    row = [name, f"{first['seconds']:.0f} s", f"{shared} of {compiles} shared"]
    print(f"| {' | '.join(row)} | {'identical' if same else 'DIFFERENT'} |", flush=True)
    if not same:
        shutil.copytree(work / "again", out / "again")
    return bool(same)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "projects", nargs="*", help=f"flash-attn, or by default {', '.join(BY_DEFAULT)}"
    )
    parser.add_argument("--pythons", default="3.11,3.12", help="as for the sharing benchmark")
    parser.add_argument("--warm-again", action="store_true", help="keep the cache for the second")
    options = parser.parse_args()
    if unknown := set(options.projects) - set(SDISTS):
        parser.error(f"there is no project {', '.join(sorted(unknown))}")
    passed = True
    for name in options.projects or BY_DEFAULT:
        with tempfile.TemporaryDirectory(dir=dev_cache()) as work:
            passed &= try_project(name, options, Path(work))
    raise SystemExit(not passed)


if __name__ == "__main__":
    main()
