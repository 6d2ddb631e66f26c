"""Prints data/torch_abi.toml, from the headers in torch's wheels. Only those are downloaded.

uv run --with remotezip tools/torch_abi_table.py > data/torch_abi.toml
"""

import json
import re
import textwrap
import urllib.parse
import urllib.request

from remotezip import RemoteZip  # type: ignore[import-not-found]

INDEX = "https://pypi.org/simple/torch/"
# The first release with a stable ABI for extensions.
FIRST = (2, 9)
WHEEL = re.compile(r"torch-(\d+)\.(\d+)\.0-(\d+-)?cp312-cp312-manylinux\w+_x86_64\.whl")
HEADER = re.compile(r"torch/include/torch/csrc/(stable/c|inductor/aoti_torch/(c|generated))/.*\.h")
FUNCTION = re.compile(r"\b((?:aoti_)?torch_\w+)\s*\(")
HEADING = """\
# The C functions of torch's stable ABI, by the release that added them.
#
# Source: the headers of torch's wheels on PyPI. tools/torch_abi_table.py renews this file."""


def wheels() -> dict[tuple[int, int], str]:
    accept = {"Accept": "application/vnd.pypi.simple.v1+json"}
    with urllib.request.urlopen(urllib.request.Request(INDEX, headers=accept)) as page:
        files = json.load(page)["files"]
    return {
        (int(match[1]), int(match[2])): urllib.parse.urljoin(INDEX, file["url"])
        for file in files
        if (match := WHEEL.fullmatch(file["filename"]))
    }


def functions(url: str) -> set[str]:
    with RemoteZip(url) as wheel:
        texts = [wheel.read(name).decode() for name in wheel.namelist() if HEADER.fullmatch(name)]
    return {name for text in texts for name in FUNCTION.findall(re.sub(r"//.*", "", text))}


def main() -> None:
    print(HEADING)
    known: set[str] = set()
    for (major, minor), url in sorted(wheels().items()):
        added = functions(url) - known if (major, minor) >= FIRST else set()
        known |= added
        if added:
            names = textwrap.fill(" ".join(sorted(added)), 100)
            print(f'\n[[added]]\ntorch = "{major}.{minor}"\nsymbols = """\n{names}\n"""')


if __name__ == "__main__":
    main()
