"""Releases real projects as one wheel, installs it by name with pip and uv, and upgrades torch.

With a folder of finished cells and a module's name, it proves that project instead of building one.
"""

import functools
import http.server
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from dev_cache import dev_cache
from sdists import BINARY, SDISTS, download_sdist

TORCHES = ["2.11.0", "2.13.0"]
OUT = Path("build/real/merged")


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def prove(cells: Path, module: str, work: Path) -> None:
    index = work / "index"
    run(BINARY, "release", cells, "--no-plan", "--merge", "--index", index, "--pypi", OUT / module)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=index)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"--extra-index-url=http://127.0.0.1:{server.server_port}/cu130/"
    for name in ["pip", "uv"]:
        python = work / name / "bin/python"
        run("uv", "venv", "-q", "--seed", "--python=3.12", work / name)
        uv: list[str | Path] = ["uv", "pip", "install", "-q", "--python", python]
        run(*uv, f"torch=={TORCHES[0]}", "numpy")
        run(*(uv if name == "uv" else [python, "-m", "pip", "install", "-q"]), module, url)
        for torch in TORCHES:
            run(*uv, f"torch=={torch}")
            run(
                python,
                "-Ic",
                f"import torch, {module}; print('{name}:', torch.__version__, {module})",
            )


def main() -> None:
    with tempfile.TemporaryDirectory(dir=dev_cache()) as folder:
        if sys.argv[1:]:
            return prove(Path(sys.argv[1]), sys.argv[2], Path(folder))
        flags = ["--python=3.12", f"--torch={','.join(TORCHES)}", "--cuda=13.0", "--gpu-arch=9.0"]
        flags += ["--environment=FORCE_ONLY_CUDA=1", "--strip", "--out", str(OUT / "cells")]
        run(BINARY, "build", download_sdist(SDISTS["torch-scatter"]), *flags)
        prove(OUT / "cells", "torch_scatter", Path(folder))


if __name__ == "__main__":
    main()
