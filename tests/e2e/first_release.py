"""What kernelwheel's first release stored, as first_release.json keeps it.

That release wrote it all in /mnt: it built the tiny project with a provided stand-in for CUDA 12.1,
released the wheel, and built DOCKERFILE with podman. The wheel and the downloads are left out.
"""

import base64
import json
import platform
import zlib
from pathlib import Path

import pytest

DOCKERFILE = {"image/Dockerfile": "FROM scratch\nCOPY note /note\n", "image/note": "kept\n"}
CONFIG = "toolkit = 'cu121'\ncheck = { ignore = ['gpu-code-missing'] }"
CELL = "cp312-cu121-x86_64"
on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it holds an x86_64 cell")


def restore(folder):
    for name, kept in json.loads(Path(__file__).with_suffix(".json").read_text()).items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if "link" in kept:
            path.symlink_to(kept["link"])
            continue
        if "text" in kept:
            path.write_text(kept["text"])
        else:
            path.write_bytes(zlib.decompress(base64.b64decode(kept["zlib"])))
        path.chmod(0o755)
    return folder
