"""On a host with a GPU: holds wheels whose kernels another Python compiled against CPU results.

Install the torch-spline-conv and torchsort wheels of `./dev bench sharing --keep DIR` whose build
record says that they were shared, then run this file.
"""

from collections.abc import Callable
from functools import partial

import torch
import torchsort
from torch_spline_conv import spline_conv


def compare(function: Callable[..., torch.Tensor], *arguments: torch.Tensor) -> None:
    """The result, and the gradient of each floating-point argument."""
    results = []
    for device in ("cpu", "cuda"):
        inputs = [x.detach().to(device).requires_grad_(x.is_floating_point()) for x in arguments]
        output = function(*inputs)
        output.square().sum().backward()
        results.append([output.cpu(), *(x.grad.cpu() for x in inputs if x.requires_grad)])
    torch.testing.assert_close(results[1], results[0])


def main() -> None:
    torch.manual_seed(0)
    torch.set_default_dtype(torch.float64)
    for degree in (1, 2, 3):
        compare(
            partial(spline_conv, degree=degree),
            torch.randn(50, 4),
            torch.randint(50, (2, 400)),
            torch.rand(400, 2),
            torch.randn(25, 4, 6),
            torch.tensor([5, 5]),
            torch.tensor([1, 0], dtype=torch.uint8),
        )
    for function in (torchsort.soft_rank, torchsort.soft_sort):
        for regularization in ("l2", "kl"):
            compare(partial(function, regularization=regularization), torch.rand(8, 100) + 1)
    print(f"{torch.cuda.get_device_name()}: all 7 cases match the CPU, gradients included")


if __name__ == "__main__":
    main()
