"""a * x + y on a GPU, or on the CPU where there is none."""

from array import array
from collections.abc import Iterable

from saxpy import _C
from saxpy._C import has_gpu

__all__ = ["has_gpu", "saxpy"]


def saxpy(a: float, x: Iterable[float], y: Iterable[float]) -> list[float]:
    result = array("f", y)
    _C.saxpy(a, array("f", x), result)
    return result.tolist()
