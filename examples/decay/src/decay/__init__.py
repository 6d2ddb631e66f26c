"""Optimiser steps. Each takes the address of floats on the GPU, as `tensor.data_ptr()` gives."""

from pathlib import Path

from ._C import block_size, clip_gradients, decay_weights

__all__ = ["clip_gradients", "decay_weights"]


def main() -> None:
    presets = Path(__file__).with_name("presets")
    preset = presets / (presets / ".default").read_text().strip()
    print(f"blocks of {block_size()} threads; {preset.read_text().strip()}")
