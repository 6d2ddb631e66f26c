"""On a host with a GPU: holds wheels whose kernels another Python compiled against references.

Install the wheels of `./dev real projects`, or those that the sharing and exllamav2 benchmarks
leave with `--keep DIR`. Then run this file with the names of the packages: torchsort,
torch_spline_conv, torch_scatter, gsplat, flash_attn or exllamav2_ext.
"""

import sys
from collections.abc import Callable
from functools import partial
from itertools import product

import torch


def compare(function: Callable[..., torch.Tensor], *arguments: torch.Tensor) -> None:
    """The result, and the gradient of each floating-point argument."""
    results = []
    for device in ("cpu", "cuda"):
        inputs = [x.detach().to(device).requires_grad_(x.is_floating_point()) for x in arguments]
        output = function(*inputs)
        output.square().sum().backward()
        results.append([output.cpu(), *(x.grad.cpu() for x in inputs if x.requires_grad)])
    torch.testing.assert_close(results[1], results[0])


def check_torch_spline_conv() -> None:
    from torch_spline_conv import spline_conv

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


def check_torchsort() -> None:
    import torchsort

    for function in (torchsort.soft_rank, torchsort.soft_sort):
        for regularization in ("l2", "kl"):
            compare(partial(function, regularization=regularization), torch.rand(8, 100) + 1)


def check_torch_scatter() -> None:
    from torch_scatter import scatter, segment_coo, segment_csr

    values, index = torch.randn(400, 3), torch.randint(20, (400,)).sort().values
    for reduce in ("mean", "max"):
        compare(partial(scatter, dim=0, reduce=reduce), values, index)
        compare(partial(segment_coo, reduce=reduce), values, index)
        compare(partial(segment_csr, reduce=reduce), values, torch.arange(0, 401, 20))


def check_gsplat() -> None:
    """It has no kernels for the CPU, but a reference in torch."""
    from gsplat.cuda import _torch_impl as reference
    from gsplat.cuda import _wrapper as kernels

    floats = partial(torch.rand, dtype=torch.float32, device="cuda")
    cases = {
        "quat_scale_to_covar_preci": (floats(100, 4), floats(100, 3) + 1),
        "spherical_harmonics": (3, floats(100, 3), floats(100, 16, 3)),
    }
    for name, arguments in cases.items():
        result = getattr(kernels, name)(*arguments)
        expected = getattr(reference, f"_{name}")(*arguments)
        torch.testing.assert_close(result, expected, rtol=1e-4, atol=1e-4)


def check_exllamav2_ext() -> None:
    import exllamav2_ext as kernels
    from torch.nn import functional

    halves = partial(torch.randn, dtype=torch.float16, device="cuda")
    close = partial(torch.testing.assert_close, rtol=1e-2, atol=2e-2, check_dtype=False)
    x, weight, bias, result = halves(4, 512), halves(512), halves(512), halves(4, 512)
    kernels.rms_norm(x, weight, result, 1e-6)
    close(result, functional.rms_norm(x.float(), [512], weight.float(), 1e-6))
    kernels.layer_norm(x, weight, bias, result, 1e-6)
    close(result, functional.layer_norm(x.float(), [512], weight.float(), bias.float(), 1e-6))
    kernels.softcap_(result.copy_(x), 2.0)
    close(result, 2 * (x.float() / 2).tanh())

    # GPTQ packs eight 4-bit rows into a word, and stores each zero point less one.
    digits = torch.randint(16, (512, 512), device="cuda")
    shifts = 4 * torch.arange(8, device="cuda").view(1, 8, 1)
    packed = (digits.view(64, 8, 512) << shifts).sum(1).int()
    zeros = torch.full((4, 64), 0x77777777, dtype=torch.int32, device="cuda")
    scales = halves(4, 512) / 200
    expected = (digits - 8) * scales.float().repeat_interleave(128, 0)
    none, dense, spare = torch.empty(1, 1, device="meta"), halves(512, 512), halves(512 * 512)
    matrix = kernels.make_q_matrix(packed, *[none] * 6, zeros, scales, none, none, spare, 512)
    kernels.reconstruct(matrix, dense)
    close(dense, expected, atol=1e-4)
    for rows in range(1, 5):
        kernels.gemm_half_q_half(x[:rows], matrix, result[:rows], True)
        close(result[:rows], x[:rows].float() @ expected)


def check_flash_attn() -> None:
    from flash_attn import flash_attn_func

    for dtype, size, causal in product(
        (torch.float16, torch.bfloat16), (32, 64, 96, 128, 192, 256), (False, True)
    ):
        *inputs, gradient = torch.randn(4, 2, 333, 4, size, device="cuda").to(dtype)
        exact = [tensor.double().requires_grad_() for tensor in inputs]
        heads_first = (tensor.transpose(1, 2) for tensor in exact)
        attention = torch.nn.functional.scaled_dot_product_attention
        expected = attention(*heads_first, is_causal=causal).transpose(1, 2)
        ours = [tensor.clone().requires_grad_() for tensor in inputs]
        result = flash_attn_func(*ours, causal=causal)
        got = [result, *torch.autograd.grad(result, ours, gradient)]
        wanted = [expected, *torch.autograd.grad(expected, exact, gradient.double())]
        margin = 4 * torch.finfo(dtype).eps
        torch.testing.assert_close(
            [each.double() for each in got], wanted, atol=margin, rtol=margin
        )


def main() -> None:
    torch.manual_seed(0)
    torch.set_default_dtype(torch.float64)
    for name in sys.argv[1:]:
        globals()[f"check_{name}"]()
        print(f"{torch.cuda.get_device_name()}: {name} matches its reference")


if __name__ == "__main__":
    main()
