"""Checks real wheels from PyPI: cuobjdump must list the same code, and every error must be true."""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

from check_judges import cuobjdump_targets, reported_targets
from repair_inputs import BINARY, SGLANG, download

WHEELS = [
    "bitsandbytes==0.50.2",
    "kt-kernel==0.7.2",
    "sgl-deep-ep==0.1.2.post1",
    "sgl-kernel==0.3.21",
    SGLANG,
    "torchao==0.18.0",
    "cryptography==51.0.1",
    "numpy==2.5.5",
    "pillow==13.0.0",
    "scipy==1.18.1",
]


def is_confirmed(finding: Any, wheel: Path, unpacked: Path) -> bool:
    """Whether the files themselves bear an error out. Any other kind of error counts as false."""
    member = unpacked / (finding["member"] or "")
    python, abi, platform = wheel.stem.split("-")[-3:]
    if finding["code"] == "metadata-mismatch":
        return f"Tag: {python}-{abi}-{platform}" not in member.read_text()
    if finding["code"] == "python-tag-wrong":
        return abi == "abi3" and ".cpython-" in member.name
    if finding["code"] == "library-missing" and "libnuma.so.1" in finding["message"]:
        # No manylinux policy has libnuma, and neither torch nor NVIDIA's packages bring it.
        listing = subprocess.check_output(["readelf", "-dW", member], text=True)
        return "[libnuma.so.1]" in listing and not any(unpacked.rglob("libnuma*"))
    if finding["code"] == "platform-tag-wrong" and platform == "manylinux2014_x86_64":
        # PEP 599 allows up to GLIBC_2.17 and GLIBCXX_3.4.19.
        listing = subprocess.check_output(["readelf", "-VW", member], text=True)
        return any(
            int(number) > limit
            for family, limit in [(r"GLIBC_2\.", 17), (r"GLIBCXX_3\.4\.", 19)]
            for number in re.findall(rf"Name: {family}(\d+)", listing)
        )
    return False


def prove(requirement: str, errors: list[str]) -> bool:
    wheel = download(requirement)
    result = subprocess.run([BINARY, "check", "--json", wheel], capture_output=True)
    (report,) = json.loads(result.stdout)["wheels"]
    images, equal, false = 0, True, 0
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
        ours = {library["member"]: reported_targets(library) for library in report["libraries"]}
        for name in archive.namelist():
            if re.search(r"\.so(\.\d+)*$", name):
                theirs = cuobjdump_targets(Path(folder, name))
                images += len(theirs)
                equal &= theirs == [target for target in ours[name] if not target.startswith("gfx")]
        for finding in report["findings"]:
            if finding["severity"] == "error":
                true = is_confirmed(finding, wheel, Path(folder))
                false += not true
                verdict = "true" if true else "FALSE"
                errors.append(
                    f"- {verdict}, {requirement}, {finding['member']}: {finding['message']}"
                )
    counts = Counter(f"{finding['code']} ({finding['severity']})" for finding in report["findings"])
    found = ", ".join(f"{count} {kind}" for kind, count in counts.items())
    print(
        f"| {requirement} | {images} | {'yes' if equal else 'NO'} | {false} | {found} |", flush=True
    )
    return equal and not false


def main() -> int:
    print("| Wheel | Cubins and PTX | As cuobjdump lists | False errors | Findings |")
    print("|---|---|---|---|---|")
    errors: list[str] = []
    results = [prove(requirement, errors) for requirement in WHEELS]
    print("\nErrors:\n" + "\n".join(errors))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
