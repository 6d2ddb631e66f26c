"""RMS normalisation of a row, on a GPU or on the CPU."""

from rownorm._C import normalise

__all__ = ["normalise"]
