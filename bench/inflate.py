"""Times kernelwheel's deflate decoder beside zlib, zlib-ng and ISA-L, on real wheels.

Each decodes the largest member in bounded memory, with no checksum. The best of five counts.
"""

import ctypes
import struct
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

from dev_cache import conda_prefix
from repair_inputs import BINARY, CUBLAS, SGLANG, download

WHEELS = [SGLANG, CUBLAS, "scipy==1.18.1"]
PIECE = ctypes.create_string_buffer(256 << 10)


def address_of(data: bytes) -> int:
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0


def with_zlib(library: ctypes.CDLL, prefix: str, stream: bytes) -> int:
    """z_stream begins with next_in, avail_in, total_in, next_out, avail_out and total_out."""
    state = (ctypes.c_uint64 * 14)(address_of(stream), len(stream))
    if prefix:
        status = library.zng_inflateInit2(state, -15)
    else:
        status = library.inflateInit2_(state, -15, b"1", ctypes.sizeof(state))
    while status == 0:
        state[3:5] = [ctypes.addressof(PIECE), len(PIECE)]
        status = library[f"{prefix}inflate"](state, 0)
    library[f"{prefix}inflateEnd"](state)
    return int(state[5])


def with_isa_l(library: ctypes.CDLL, stream: bytes) -> int:
    """inflate_state begins with next_out, avail_out, total_out, next_in, read_in and avail_in."""
    state = ctypes.create_string_buffer(1 << 20)
    library.isal_inflate_init(state)
    struct.pack_into("QQI", state, 16, address_of(stream), 0, len(stream))
    while True:
        struct.pack_into("QI", state, 0, ctypes.addressof(PIECE), len(PIECE))
        status = library.isal_inflate(state)
        room, size = struct.unpack_from("II", state, 8)
        if status != 0 or room > 0:
            return int(size)


def best_of_five(decode: Callable[[bytes], int], stream: bytes) -> tuple[int, float]:
    results = []
    for _ in range(5):
        start = time.process_time()
        results.append((decode(stream), time.process_time() - start))
    return min(results)


def with_kernelwheel(stream: bytes) -> tuple[int, float]:
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(stream)
        size, seconds = subprocess.check_output(
            [BINARY.with_name("time_inflate"), file.name]
        ).split()
    return int(size), float(seconds)


def raw_stream(wheel: Path, member: zipfile.ZipInfo) -> bytes:
    with open(wheel, "rb") as file:
        file.seek(member.header_offset + 26)
        file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
        return file.read(member.compress_size)


def main() -> None:
    folder = conda_prefix("inflate-peers", ["zlib-ng", "isa-l"]) / "lib"
    peers: list[Callable[[bytes], int]] = [
        lambda stream: with_zlib(ctypes.CDLL("libz.so.1"), "", stream),
        lambda stream: with_zlib(ctypes.CDLL(f"{folder}/libz-ng.so"), "zng_", stream),
        lambda stream: with_isa_l(ctypes.CDLL(f"{folder}/libisal.so"), stream),
    ]
    print("| Member | Size | kernelwheel | Over zlib | Over zlib-ng | Over ISA-L |")
    print("|---|--:|--:|--:|--:|--:|")
    for requirement in WHEELS:
        wheel = download(requirement)
        member = max(zipfile.ZipFile(wheel).infolist(), key=lambda each: each.file_size)
        stream = raw_stream(wheel, member)
        (size, ours), *theirs = [
            with_kernelwheel(stream),
            *(best_of_five(p, stream) for p in peers),
        ]
        if {size, *(each for each, _ in theirs)} != {member.file_size}:
            sys.exit(f"a decoder got {member.filename} wrong")
        ratios = " | ".join(f"{seconds / ours:.2f}" for _, seconds in theirs)
        name = f"{requirement.split('==')[0]}'s {Path(member.filename).name}"
        print(f"| {name} | {size / 1e6:.0f} MB | {size / ours / 1e6:.0f} MB/s | {ratios} |")


if __name__ == "__main__":
    main()
