"""Installing into the store, with the real micromamba and py-rattler.

The mirror is a stand-in on loopback, whose packages have conda-forge's names and a few bytes each.
"""

import base64
import functools
import hashlib
import http.server
import io
import json
import os
import shutil
import subprocess
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tomllib
from conftest import BINARY, ROOT
from dev_cache import conda_prefix
from tiny_project import cells_of, make_project, make_wheel, statuses
from toolchain_lab import record_of

SPECS = tomllib.loads((ROOT / "data/conda.toml").read_text())["cuda"]["packages"]
LOGIN = "Basic " + base64.b64encode(b"me:hush").decode()


class Mirror:
    def __init__(self, folder):
        self.folder, self.index, self.requests = folder / "conda-forge", {}, []
        self.before_package = lambda: None
        for subdir in ("noarch", "linux-64", "linux-aarch64"):
            (self.folder / subdir).mkdir(parents=True)
            (self.folder / subdir / "repodata.json").write_text('{"packages": {}}')

    def add(self, name, version, files=None):
        files = files or {f"share/{name}": version}
        about = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": []}
        about |= {"subdir": "noarch", "noarch": "generic"}
        paths = [{"_path": path, "path_type": "hardlink"} for path in files]
        for entry, text in zip(paths, files.values(), strict=True):
            entry |= {"size_in_bytes": len(text), "sha256": digest(text.encode())}
        info = {"index.json": about, "paths.json": {"paths": paths, "paths_version": 1}}
        members = files | {f"info/{file}": json.dumps(value) for file, value in info.items()}
        file = self.folder / "noarch" / f"{name}-{version}-0.tar.bz2"
        with tarfile.open(file, "w:bz2") as archive:
            for path, text in members.items():
                member = tarfile.TarInfo(path)
                member.size, member.mode = len(text), 0o755
                archive.addfile(member, io.BytesIO(text.encode()))
        data = file.read_bytes()
        self.index[file.name] = about | {"size": len(data), "sha256": digest(data)}
        repodata = {"info": {"subdir": "noarch"}, "packages": self.index}
        (self.folder / "noarch/repodata.json").write_text(json.dumps(repodata))
        return file

    def add_nvcc(self, version):
        script = f"#!/bin/sh\necho 'Cuda compilation tools, release 12.1, V{version}'\n"
        return self.add("cuda-nvcc-impl", version, {"bin/nvcc": script, "bin/nvcc.profile": "#"})


def digest(data):
    return hashlib.sha256(data).hexdigest()


@pytest.fixture
def mirror(tmp_path, project, monkeypatch):
    mirror = Mirror(tmp_path / "mirror")
    for spec in SPECS:
        if spec != "cuda-nvcc-impl":
            mirror.add(spec.split()[0], "12.1")
    mirror.nvcc = mirror.add_nvcc("12.1.1")

    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            mirror.requests.append(self.path)
            if self.headers["Authorization"] != LOGIN:
                return self.send_error(401)
            if self.path.endswith(".tar.bz2"):
                mirror.before_package()
            return super().send_head()

        def log_message(self, *arguments):
            pass

    handler = functools.partial(Handler, directory=tmp_path / "mirror")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://me:hu%73h@127.0.0.1:{server.server_port}/conda-forge/"
        monkeypatch.setenv("KERNELWHEEL_CONDA_CHANNEL", url)
        monkeypatch.delenv("CONDA_PKGS_DIRS", raising=False)
        # The stand-in compiles nothing, so this machine's GCC cannot be too new for it.
        monkeypatch.setenv("NVCC_APPEND_FLAGS", "-allow-unsupported-compiler")
        make_project(project, "toolkit = 'cu121'\ncheck = { ignore = ['gpu-code-missing'] }")
        yield mirror
        server.shutdown()


def path_with(installer):
    folders = [folder for folder in os.get_exec_path() if not Path(folder, "micromamba").exists()]
    if installer == "micromamba":
        found = shutil.which(installer) or conda_prefix(installer, [installer]) / "bin/micromamba"
        folders.append(str(Path(found).parent))
    return {"PATH": os.pathsep.join(folders)}


def parts(tmp_path):
    return list(tmp_path.glob("cache/toolchains/cuda-*"))


@pytest.mark.parametrize(
    ("first", "second"), [("micromamba", "rattler"), ("rattler", "micromamba")]
)
def test_a_record_gives_the_same_toolchain_with_either_installer(
    build, mirror, tmp_path, first, second
):
    result = build(env=path_with(first))
    assert f"providing CUDA 12.1: {len(SPECS)} packages, at most " in result.stderr
    assert "cuda-nvcc-impl=12.1.1" in result.stderr
    assert (first == "micromamba") == (
        "micromamba" in (tmp_path / "cache/toolchains/cuda.log").read_text()
    )
    record = record_of(cells_of(result)[0])
    (nvcc,) = (each for each in record["toolchain"]["cuda"] if each["name"] == "cuda-nvcc-impl")
    assert nvcc["sha256"] == digest(mirror.nvcc.read_bytes())
    assert "hush" not in result.stdout + result.stderr
    kept = [file for top in ("cache", "wheelhouse") for file in (tmp_path / top).rglob("*")]
    assert not [file for file in kept if file.is_file() and b"me:hu" in file.read_bytes()]

    # A newer release is not looked for.
    mirror.add_nvcc("12.1.2")
    mirror.requests.clear()
    assert statuses(build("--force", env=path_with(second))) == ["built"]
    assert mirror.requests == []

    def nvcc_with(*arguments):
        shutil.rmtree(tmp_path / "cache")
        cell = cells_of(build("--out", "again", *arguments, env=path_with(second)))[0]
        return record_of(cell)["tools"]["nvcc"], cell["warnings"]

    assert nvcc_with("--from-record", "wheelhouse") == ("12.1.1", [])
    assert not [path for path in mirror.requests if "repodata" in path]
    assert nvcc_with() == ("12.1.2", [])


@pytest.mark.parametrize("installer", ["micromamba", "rattler"])
def test_a_package_that_is_altered_or_missing_leaves_nothing(build, mirror, tmp_path, installer):
    errors = build("--cuda", "12.2", env=path_with(installer), status=1).stderr
    assert "CUDA 12.2 is not installed (found: CUDA 13.0" in errors
    assert "cuda-version" in errors
    mirror.nvcc.write_bytes(mirror.nvcc.read_bytes().replace(b"BZh9", b"BZh8"))
    errors = build(env=path_with(installer), status=1).stderr
    assert "CUDA 12.1 cannot be provided from http://***@127.0.0.1" in errors
    assert "hush" not in errors
    assert parts(tmp_path) == []
    mirror.add_nvcc("12.1.1")
    shutil.rmtree(tmp_path / "cache/toolchains/packages")
    assert statuses(build(env=path_with(installer))) == ["built"]


def test_a_killed_installation_is_made_again_once_for_two_runs(build, mirror, project, tmp_path):
    variables = {**os.environ, "KERNELWHEEL_CACHE_DIR": str(tmp_path / "cache")}
    victim = subprocess.Popen([BINARY, "build", project], cwd=tmp_path, env=variables)
    mirror.before_package = victim.kill
    assert victim.wait() == -9
    assert not list(tmp_path.glob("cache/toolchains/*/kernelwheel-complete"))

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda out: build("--out", out), ["one", "two"]))
    assert [statuses(result) for result in results] == [["built"], ["built"]]
    assert sum("providing" in result.stderr for result in results) == 1
    assert len(parts(tmp_path)) == 1


def test_cuda_home_wins_when_it_fits(build, mirror, tmp_path):
    with tarfile.open(mirror.add_nvcc("12.1.7")) as archive:
        (tmp_path / "own/bin").mkdir(parents=True)
        (tmp_path / "own/bin/nvcc").write_bytes(archive.extractfile("bin/nvcc").read())
    (tmp_path / "own/bin/nvcc").chmod(0o755)
    record = record_of(cells_of(build(env={"CUDA_HOME": tmp_path / "own"}))[0])
    assert (record["tools"]["nvcc"], record["toolchain"]) == ("12.1.7", {})
    assert mirror.requests == []


def test_toolkit_packages_reach_the_compiler(build, mirror, project):
    mirror.add("nccl", "2.0", {"include/nccl.h": "#define ANSWER 42\n"})
    (project / "csrc/answer.c").write_text("#include <nccl.h>\nint answer() { return ANSWER; }\n")
    assert statuses(build("--toolkit-packages", "nccl>=2")) == ["built"]


def test_a_cache_folder_that_conda_cannot_use(build, mirror, tmp_path):
    errors = build("--cache-dir", "my cache", status=2).stderr
    assert "cannot hold a toolchain" in errors
    assert mirror.requests == []


def test_a_record_pins_python_packages_and_tells_what_differs(build, project, tmp_path):
    make_wheel(tmp_path / "links", "tool", "1.0")
    make_project(project, requires=["tool"])
    local = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path / "links", "UV_NO_CACHE": "1"}
    file = Path(cells_of(build(env=local))[0]["log"]).with_name("build-record.json")
    make_wheel(tmp_path / "links", "tool", "2.0")
    shutil.rmtree(tmp_path / "cache")
    (project / "new.txt").touch()
    file.write_text(file.read_text().replace('"python": "3.12.', '"python": "3.12.99'))

    again = ["--out", "again", "--from-record", file]
    cell, other = cells_of(build(*again, "--python", "3.12,3.13", env=local))
    assert record_of(cell)["packages"] == {"tool": "1.0"}
    assert "the record has python 3.12.99" in cell["warnings"][0]
    assert cell["warnings"][1:] == ["the record's source and this build's differ"]
    assert other["status"] == "skipped"
    assert "which the plan lacks" in build(*again, "--python", "3.13", status=2).stderr

    record = json.loads(file.read_text())
    package = dict.fromkeys(["name", "version", "build", "subdir"], "a")
    package |= {"file": "../../a.conda", "sha256": "0" * 64, "size": 1}
    for text in ["{", "[]", json.dumps(record | {"toolchain": {"gcc": [package]}})]:
        file.write_text(text)
        assert "cannot be used" in build(*again, status=2).stderr
