"""Routes tokens to experts. Upstream ships no packaging: users compile csrc/ themselves."""

import ctypes
from pathlib import Path

_library = ctypes.CDLL(str(Path(__file__).with_name("libroute.so")))


def expert_of(token: int, experts: int) -> int:
    return int(_library.expert_of(token, experts))
