"""Times a build of 400 files from an S3 cache that answers after 50 ms, beside a local cache."""

import http.server
import os
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from sdists import BINARY

FILES = 400
DELAY = 0.05
PROJECT = """
[build-system]
requires = ["kernelwheel"]
build-backend = "kernelwheel.backend"
[project]
name = "many"
version = "1"
[[tool.kernelwheel.extension]]
name = "many._C"
sources = ["csrc"]
binding = "python"
"""
MODULE = """#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C"};
PyMODINIT_FUNC PyInit__C(void) { return PyModuleDef_Init(&module); }
"""
stored: dict[str, bytes] = {}


class Bucket(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    delay = 0.0

    def setup(self) -> None:
        # The handshake of a connection takes a round trip too.
        time.sleep(self.delay)
        super().setup()

    def answer(self, status: int, body: bytes = b"") -> None:
        time.sleep(self.delay)
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        self.answer(200 if self.path in stored else 404, stored.get(self.path, b""))

    def do_PUT(self) -> None:
        stored[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(200)


def build(work: Path, cache: str, **variables: str) -> float:
    command: list[str | Path] = [BINARY, "build", work / "project", "--force", "--toolkit=cpu"]
    command += ["--python=3.12", "--cache-dir", work / cache, "--out", work / "out"]
    start = time.monotonic()
    subprocess.run([*command, "--work-dir", work / "work"], env=os.environ | variables, check=True)
    return time.monotonic() - start


def main() -> None:
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Bucket)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    s3 = {
        "KERNELWHEEL_CACHE_TEAM": "s3://bucket",
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{server.server_port}",
    }
    s3 |= {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "none", "AWS_SESSION_TOKEN": ""}
    files = {f"csrc/f{n}.c": f"int f{n}(void) {{ return {n}; }}" for n in range(FILES)}
    files |= {"pyproject.toml": PROJECT, "csrc/module.c": MODULE, "many/__init__.py": ""}
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for name, text in files.items():
            (work / "project" / name).parent.mkdir(parents=True, exist_ok=True)
            (work / "project" / name).write_text(text)
        build(work, "first", **s3)
        local = build(work, "first")
        Bucket.delay = DELAY
        print(f"From S3: {build(work, 'second', **s3):.1f} s; from the local cache: {local:.1f} s")


if __name__ == "__main__":
    main()
