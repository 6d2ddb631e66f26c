"""On a GPU: merged and slimmed wheels give the very results of the wheels that they were made of.

Arguments: the program, then a wheel of causal-conv1d or of torchsort for this Python and torch,
then one that was merged from it. The slimmed ones are made here.
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

COMPUTE = {
    "causal_conv1d": """
from causal_conv1d import causal_conv1d_fn, causal_conv1d_update
from causal_conv1d.causal_conv1d_interface import causal_conv1d_ref
for kind in (torch.float32, torch.float16, torch.bfloat16):
    for width in (2, 3, 4):
        like = {"device": "cuda", "dtype": kind}
        x, weight = torch.randn(2, 64, 512, **like), torch.randn(64, width, **like)
        out = causal_conv1d_fn(x.requires_grad_(), weight, activation="silu")
        reference = causal_conv1d_ref(x, weight, activation="silu")
        torch.testing.assert_close(out, reference, atol=5e-2, rtol=5e-2)
        step = causal_conv1d_update(x[..., 0].detach(), torch.zeros(2, 64, width, **like), weight)
        results += [out, step, *torch.autograd.grad(out.sum(), x)]
""",
    "torchsort": """
import torchsort
x = torch.randn(8, 100, device="cuda", requires_grad=True)
for kind in ("l2", "kl"):
    out = torchsort.soft_rank(x, regularization=kind)
    results += [out, *torch.autograd.grad((out * out).sum(), x)]
""",
}
START = "import hashlib, torch\ntorch.manual_seed(0)\nresults = []\n"
END = "print(len(results), hashlib.sha256(str([r.tolist() for r in results]).encode()).hexdigest())"


def results_of(wheel: Path, loading: str) -> str:
    with tempfile.TemporaryDirectory() as site, zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
        code = START + COMPUTE[wheel.name.split("-")[0]] + END
        env = os.environ | {"CUDA_MODULE_LOADING": loading}
        return subprocess.check_output([sys.executable, "-c", code], cwd=site, env=env, text=True)


def main(binary: str, original: str, merged: str) -> None:
    expected = results_of(Path(original), "LAZY")
    wheels = {"merged": Path(merged)}
    with tempfile.TemporaryDirectory() as folder:
        for name, wheel, flags in [
            ("cut to H100", original, ["--gpu-arch=H100"]),
            ("recompressed", original, ["--recompress"]),
            ("merged and slimmed", merged, ["--gpu-arch=H100", "--recompress", "--strip"]),
        ]:
            subprocess.run([binary, "slim", wheel, *flags, "-w", f"{folder}/{name}"], check=True)
            wheels[name] = Path(folder, name, Path(wheel).name)
        for name, path in wheels.items():
            if results_of(path, "EAGER" if name == "merged and slimmed" else "LAZY") != expected:
                raise SystemExit(f"{name}: the results differ")
            print(f"{name}: the same {expected.split()[0]} results", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
