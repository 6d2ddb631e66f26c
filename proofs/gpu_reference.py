"""On a host with a GPU: holds the wheels of `./dev real build` against reference results.

Install them beside torch 2.11.0, then run this file with that Python.
"""

import itertools

import torch
import torchsort
from causal_conv1d import causal_conv1d_interface as conv

# (relative, absolute), as in causal-conv1d's own tests.
TOLERANCES = {
    torch.float32: (3e-4, 1e-3),
    torch.float16: (3e-3, 5e-3),
    torch.bfloat16: (1e-2, 5e-2),
}


def compare_convolution(
    dtype: torch.dtype, width: int, activation: str | None, channel_last: bool
) -> None:
    """Runs the forward, backward and update kernels."""
    rtol, atol = TOLERANCES[dtype]
    x = torch.randn(2, 256, 256, device="cuda", dtype=dtype)
    weight, bias = torch.randn(256, width, device="cuda"), torch.randn(256, device="cuda")
    gradient = torch.randn_like(x)
    state = torch.randn(2, 256, width, device="cuda", dtype=dtype)
    results = []
    for convolve, update in [
        (conv.causal_conv1d_fn, conv.causal_conv1d_update),
        (conv.causal_conv1d_ref, conv.causal_conv1d_update_ref),
    ]:
        leaf = (x.transpose(1, 2) if channel_last else x).detach().requires_grad_()
        output = convolve(leaf, weight, bias, activation=activation)
        output.backward(gradient)
        step = update(x[:, :, 0].contiguous(), state.clone(), weight, bias, activation=activation)
        results.append([output, leaf.grad, step])
    torch.testing.assert_close(results[0], results[1], rtol=rtol, atol=atol)


def main() -> None:
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    cases = list(itertools.product(TOLERANCES, [2, 3, 4], [None, "silu"], [False, True]))
    for case in cases:
        compare_convolution(*case)
    print(f"{torch.cuda.get_device_name()}: causal-conv1d is right in {len(cases)} cases")

    values = torch.randn(8, 100)
    for function in (torchsort.soft_rank, torchsort.soft_sort):
        torch.testing.assert_close(
            function(values.cuda()).cpu(), function(values), rtol=1e-4, atol=1e-3
        )
    print("torchsort's GPU results match its CPU results")


if __name__ == "__main__":
    main()
