"""The SwiGLU activation, for float32 tensors on the CPU or a GPU."""

import importlib

import torch

importlib.import_module("swiglu._C")


def swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    out = gate.new_empty(gate.shape)
    torch.ops.swiglu.into(gate.contiguous(), up.contiguous(), out)
    return out
