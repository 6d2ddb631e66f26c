"""Checks the installed package: `python -m swiglu [cpu|cuda]`."""

import sys

import torch

from swiglu import swiglu

device = sys.argv[1] if sys.argv[1:] else "cuda" if torch.cuda.is_available() else "cpu"
gate, up = torch.randn(2, 1000, device=device)
torch.testing.assert_close(swiglu(gate, up), torch.nn.functional.silu(gate) * up)
print(f"swiglu matches torch {torch.__version__} on {device}")
