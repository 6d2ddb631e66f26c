"""Holds the tables of data/ against PyPI, conda-forge and the tools, and lists what is stale.

It downloads the newest nvcc of each release that PyPI has, and reads parts of torch's wheels.
"""

import argparse
import io
import json
import re
import subprocess
import sys
import urllib.error
import urllib.request
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import tomllib
from dev_cache import dev_cache, install
from packaging.specifiers import SpecifierSet
from packaging.version import Version

DATA = Path(__file__).resolve().parent.parent / "data"
Row = dict[str, Any]


def table(name: str) -> Row:
    return tomllib.loads((DATA / f"{name}.toml").read_text())


def fetch(url: str, **headers: str) -> bytes:
    with urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=120) as reply:
        return bytes(reply.read())


def project(name: str) -> Row:
    kind = "application/vnd.pypi.simple.v1+json"
    return dict(json.loads(fetch(f"https://pypi.org/simple/{name}/", Accept=kind)))


class RemoteFile(io.RawIOBase):
    def __init__(self, file: Row) -> None:
        self.url, self.size, self.at = file["url"], file["size"], 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self.at = offset + [0, self.at, self.size][whence]
        return int(self.at)

    def readinto(self, buffer: Any) -> int:
        end = min(self.size, self.at + len(buffer))
        data = fetch(self.url, Range=f"bytes={self.at}-{end - 1}") if end > self.at else b""
        buffer[: len(data)] = data
        self.at += len(data)
        return len(data)


def compare(what: str, ours: set[str], theirs: set[str]) -> Iterator[str]:
    if theirs - ours:
        yield f"{what}: the table lacks {' '.join(sorted(theirs - ours))}"
    if ours - theirs:
        yield f"{what}: only the table has {' '.join(sorted(ours - theirs))}"


def stale_cuda() -> Iterator[str]:
    rows = {name: row for row in table("toolkits")["toolkit"] for name in row["names"].split()}
    ptx = {row["release"]: row["ptx"] for row in table("gpus")["cuda"]}
    command = ["micromamba", "search", "--json", "-c", "conda-forge", "cuda-nvcc-impl"]
    found = json.loads(subprocess.check_output(command))["result"]["pkgs"]
    for release in sorted({".".join(each["version"].split(".")[:2]) for each in found}):
        if f"cuda-{release}" not in rows:
            yield f"toolkits.toml lacks conda-forge's CUDA {release}"
    versions = map(Version, project("nvidia-cuda-nvcc")["versions"])
    for release in sorted({f"{each.major}.{each.minor}" for each in versions if each.major > 12}):
        row = rows.get(f"cuda-{release}", {})
        folder, wanted = (
            dev_cache() / f"nvcc-{release}",
            f"cuda-toolkit[nvcc,cudart,cccl]=={release}.*",
        )
        install(wanted, folder, "uv", "pip", "install", "-q", "--target", folder, wanted)
        (root,) = folder.glob("nvidia/cu[0-9]*")
        nvcc = root / "bin/nvcc"
        named = re.findall(r"'sm_(\d+)(\d[af]?)'", subprocess.getoutput(f"'{nvcc}' --help"))
        archs = set(map(".".join, named))
        yield from compare(f"CUDA {release}", set(row.get("archs", "").split()), archs)
        limits = (root / "include/crt/host_config.h").read_text()
        gcc = int(re.findall(r"__GNUC__ > (\d+)", limits)[-1])
        clang = int(re.findall(r"__clang_major__ >= (\d+)\)", limits)[-1]) - 1
        if (gcc, clang) != (row.get("gcc"), row.get("clang")):
            yield f"CUDA {release} takes GCC {gcc} and clang {clang}"
        empty = subprocess.check_output(
            [nvcc, "-x", "cu", "-ptx", "/dev/null", "-o", "-"], text=True
        )
        if (written := re.findall(r"\.version (\S+)", empty)[0]) != ptx.get(release):
            yield f"gpus.toml: CUDA {release} writes PTX {written}"


def stale_torch_release(version: str, row: Row, files: list[Row]) -> Iterator[str]:
    tags = {file["filename"].split("-")[-2] for file in files}
    yield from compare(f"torch {version}", set(row["python"].split()), {f"3.{t[3:]}" for t in tags})
    file = next(file for file in files if "x86_64" in file["filename"])
    with zipfile.ZipFile(io.BufferedReader(RemoteFile(file), 1 << 18)) as wheel:
        metadata = wheel.read(f"torch-{version}.dist-info/METADATA").decode()
        helper = wheel.read("torch/utils/cpp_extension.py").decode()
        cuda = re.findall(r"^cuda\b.*'(\d+)\.(\d+)'", wheel.read("torch/version.py").decode(), re.M)
    if (label := "cu" + "".join(cuda[0])) != row["pypi"]["x86_64"]:
        yield f"torch {version} on PyPI is for {label}"

    archs = table("torch")["archs"]
    ours = {arch for key in archs if version in SpecifierSet(key) for arch in archs[key].split()}
    listed = re.findall(r"supported_arches = \[(.*?)\]", helper, re.S)[0]
    yield from compare(f"torch {version}'s list", ours, set(re.findall(r"'(.*?)'", listed)))

    nvcc = {name: r.get("gcc") for r in table("toolkits")["toolkit"] for name in r["names"].split()}
    bounds = helper.partition("CUDA_GCC_VERSIONS: ")[2].partition("}")[0]
    for release, end in re.findall(r"'(\d+\.\d)': .*, \((\d+), \d+\)\)", bounds):
        label = "cu" + release.replace(".", "")
        limit = row.get("gcc", {}).get(label, nvcc.get(f"cuda-{release}"))
        if label in row["toolkits"].split() and limit >= int(end):
            yield f"torch {version} takes GCC {int(end) - 1} with CUDA {release}"

    # torch names a library by its package, or as an extra of cuda-toolkit.
    # cuSPARSE brings nvJitLink.
    needs = " ".join(re.findall(r"^Requires-Dist: ((?:nvidia|cuda).*)", metadata, re.M))
    words = {*re.split(r"\W+", needs.replace("cudart", "runtime")), "nvjitlink"}
    for provider in table("providers")["provider"]:
        name = provider["name"]
        if name.startswith("nvidia-") and provider.get("cuda", int(cuda[0][0])) == int(cuda[0][0]):
            brings = re.sub(r"-cu\d+$", "", name).split("-")[-1] in words
            if brings != (version in SpecifierSet(provider.get("torch", ""))):
                yield f"torch {version} brings {'' if brings else 'no '}{name}"


def stale_torch() -> Iterator[str]:
    rows = {name: row for row in table("torch")["release"] for name in row["versions"].split()}
    torch = project("torch")
    oldest = min(map(Version, rows))
    served = {version for version in torch["versions"] if Version(version) >= oldest}
    yield from compare("torch on PyPI", set(rows), served)

    def of_release(version: str) -> list[str]:
        files = [f for f in torch["files"] if re.match(f"torch-{version}-.*linux", f["filename"])]
        return list(stale_torch_release(version, rows[version], files))

    with ThreadPoolExecutor(6) as pool:
        for lines in pool.map(of_release, sorted(served & set(rows), key=Version)):
            yield from lines


def stale_builds(index: str) -> Iterator[str]:
    page = fetch(f"{index}/torch/").decode()
    builds = re.findall(r">torch-([\d.]+)\+(cpu|cu\d+|rocm[\d.]+)-[^<]*linux[^<]*\.whl<", page)
    for row in table("torch")["release"]:
        theirs = {label for version, label in builds if version in row["versions"].split()}
        yield from compare(f"torch {row['versions']}", set(row["toolkits"].split()), theirs)


def stale_images(registry: str) -> Iterator[str]:
    images = table("images")
    rows = [
        r
        for r in table("torch")["release"]
        if r["versions"].split()[0] in SpecifierSet(f">={images['since']}")
    ]
    for label in sorted({label for row in rows for label in row["toolkits"].split()} - {"cpu"}):
        vendor, tag = (
            ("rocm", label[4:]) if "rocm" in label else ("cuda", f"{label[2:4]}.{label[4:]}")
        )
        image = images[vendor]["x86_64"].format(tag=tag).removeprefix("docker.io/")
        try:
            fetch(f"{registry}/{image.replace(':', '/tags/')}")
        except urllib.error.HTTPError as error:
            yield f"the image {image} gives {error.code}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-index", help="also ask this: https://download.pytorch.org/whl")
    parser.add_argument("--registry", help="also ask this: https://hub.docker.com/v2/repositories")
    arguments = parser.parse_args()
    stale = [*stale_cuda(), *stale_torch()]
    stale += stale_builds(arguments.torch_index) if arguments.torch_index else []
    stale += stale_images(arguments.registry) if arguments.registry else []
    print("\n".join(stale) or "Nothing is stale.")
    if not (arguments.torch_index and arguments.registry):
        print("PyTorch's own builds need --torch-index, and its images --registry.")
    return 1 if stale else 0


if __name__ == "__main__":
    sys.exit(main())
