"""What the tests of `release` and `select` share: wheels, a server, and an index's own judge."""

import contextlib
import functools
import hashlib
import html.parser
import http.server
import json
import os
import shlex
import subprocess
import sys
import threading
import urllib.parse

import pytest
from cc_lab import program
from check_judges import gencode, pack_wheel
from dev_cache import dev_cache, install
from tiny_project import CPU, KERNEL

PIP = "25.3"
PLATFORM = f"manylinux_2_35_{CPU}"
SIMPLE_JSON = "application/vnd.pypi.simple.v1+json"


def wheel(folder, version, python="312", *, tag=None, fields="", files=None, body="A demo."):
    """Its module tells its version and tag."""
    tag = tag or f"cp{python}-cp{python}-{PLATFORM}"
    metadata = f"Metadata-Version: 2.1\nName: demo\nVersion: {version}\n{fields}"
    metadata += f"Description-Content-Type: text/plain\n\n{body}\n" if body else ""
    members = {
        f"demo-{version}.dist-info/METADATA": metadata.encode(),
        "demo/__init__.py": f"WHO = '{version} {tag}'\n".encode(),
    }
    return pack_wheel(folder, {**members, **(files or {})}, tag, version)


def matrix(folder, version="1.0", labels=("cu129", "cu130"), pythons=("311", "312"), **options):
    return [wheel(folder, f"{version}+{x}", y, **options) for x in labels for y in pythons]


@pytest.fixture(scope="session", name="kernels")
def kernels_fixture(tmp_path_factory):
    """A wheel's members with a real CUDA 13 library for these targets."""
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "fill.cu").write_text(KERNEL)

    @functools.cache
    def build(*targets):
        name = "_".join(targets)
        nvcc = program("nvcc")
        command = [nvcc, "-c", "-Xcompiler=-fPIC", *gencode(*targets), "fill.cu", "-o", f"{name}.o"]
        subprocess.run(command, cwd=folder, check=True)
        subprocess.run(["gcc", "-shared", f"{name}.o", "-o", f"{name}.so"], cwd=folder, check=True)
        return {"demo/libfill.so": folder / f"{name}.so"}

    return build


@contextlib.contextmanager
def serve(folder, as_json=False, missing=404):
    """Yields the folder's URL on loopback, and the list of paths that were asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            wants_json = as_json and path.endswith("/") and SIMPLE_JSON in self.headers["Accept"]
            asked.append(urllib.parse.unquote(path) + "index.json" * wants_json)
            return super().translate_path(path + "index.json" * wants_json)

        def send_error(self, code, *arguments):
            super().send_error(missing if code == 404 else code, *arguments)

        def guess_type(self, path):
            return SIMPLE_JSON if path.endswith("index.json") else super().guess_type(path)

        def log_message(self, *arguments):
            pass

    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def run_installer(command, default_index):
    """Runs a printed command, with a folder or a URL on loopback in the place of PyPI."""
    skipped = ("PIP_", "UV_", "HTTP_PROXY", "ALL_PROXY")
    env = {key: value for key, value in os.environ.items() if not key.upper().startswith(skipped)}
    env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1", "PIP_INDEX_URL": default_index}
    env |= {"UV_NO_CONFIG": "1", "UV_NO_CACHE": "1", "UV_DEFAULT_INDEX": default_index}
    env |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_COMPILE": "0"}
    words = shlex.split(command)
    if words[0] == "pip":
        # Debian's own is too old to install into a later Python.
        folder = dev_cache() / f"pip-{PIP}"
        install("pip", folder, "uv", "pip", "install", "-q", "--target", folder, f"pip=={PIP}")
        words, env = [sys.executable, "-m", *words], {**env, "PYTHONPATH": str(folder)}
    result = subprocess.run(words, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def evaluate(python, module, expression):
    code = f"import importlib.metadata, {module}; print({expression})"
    return subprocess.check_output([python, "-Ic", code], text=True).strip()


def links(page):
    found = []

    class Parser(html.parser.HTMLParser):
        def handle_starttag(self, tag, attributes):
            if tag == "a":
                found.append(dict(attributes))

    text = page.read_text()
    assert text.endswith("</html>\n")
    Parser().feed(text)
    return found


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def listed(index):
    """The files that the HTML pages list, once every link and hash of every page proved right."""
    names = set()
    for root in index.glob("*/index.html"):
        assert all((root.parent / link["href"] / "index.html").exists() for link in links(root))
    for page in index.glob("*/*/index.html"):
        for link in links(page):
            name, hashed = urllib.parse.unquote(link["href"]).split("#sha256=")
            assert digest(page.parent / name) == hashed
            assert (
                link["data-core-metadata"] == f"sha256={digest(page.parent / f'{name}.metadata')}"
            )
            names.add(name)
    for page in index.glob("*/*/index.json"):
        for file in json.loads(page.read_text())["files"]:
            path = page.parent / urllib.parse.unquote(file["url"])
            assert (digest(path), path.stat().st_size) == (file["hashes"]["sha256"], file["size"])
    return names


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def errors(result):
    findings = json.loads(result.stdout)["findings"]
    return [finding for finding in findings if finding["severity"] == "error"]
