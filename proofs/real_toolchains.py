"""Builds a torch extension for two CUDA majors as manylinux_2_28, in one command.

With `--aarch64` it cross-compiles the CUDA 13 cell instead. It downloads about 8 GB at first. The
wheels stay in build/real/toolchains.
"""

import json
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from dev_cache import dev_cache
from sdists import BINARY

PROJECT = {
    "kernelwheel.toml": """
        python = "3.12"
        torch = ["2.9.1", "2.11.0"]
        toolkit = ["cuda-12.8", "cuda-13.0"]
        gpu-arch = "9.0"
        platform = "manylinux_2_28"
        test-command = "python -P {project}/try_it.py"

        [[overrides]]
        select = ["*-torch2.9.1-cu130-*", "*-torch2.11.0-cu128-*"]  # PyPI has neither
        skip = true
    """,
    "setup.py": """
        from setuptools import setup
        from torch.utils.cpp_extension import BuildExtension, CUDAExtension
        extension = CUDAExtension("doubler._C", ["module.cpp", "kernel.cu"])
        setup(name="doubler", version="1.0", packages=["doubler"], ext_modules=[extension],
              install_requires=["torch"], cmdclass={"build_ext": BuildExtension})
    """,
    "doubler/__init__.py": "import torch\nfrom . import _C\n",
    "kernel.cu": """
        __global__ void twice(float* values) { values[threadIdx.x] *= 2; }
        void launch(float* values, int count, cudaStream_t stream) {
          twice<<<1, count, 0, stream>>>(values);
        }
    """,
    "module.cpp": """
        #include <Python.h>
        #include <ATen/cuda/CUDAContextLight.h>  // cuBLAS, cuSPARSE and cuSOLVER
        #include <ATen/core/Tensor.h>
        #include <c10/cuda/CUDAStream.h>
        #include <torch/library.h>
        #include <filesystem>

        void launch(float* values, int count, cudaStream_t stream);

        // The stream is made here, and written to inside libc10.
        void twice(at::Tensor values) {
          TORCH_CHECK_VALUE(values.is_cuda(), "on ", values.device(), ", sized ", values.sizes());
          launch(values.data_ptr<float>(), values.numel(), c10::cuda::getCurrentCUDAStream());
        }
        // manylinux_2_28's libstdc++ has neither this function nor its exception.
        int64_t size_of(std::string path) { return std::filesystem::file_size(path); }
        // And the other way: thrown inside torch, caught here.
        bool catches(at::Tensor values) {
          try {
            values.size(9);
          } catch (const c10::IndexError&) {
            return true;
          }
          return false;
        }

        TORCH_LIBRARY(doubler, m) {
          m.def("twice", twice).def("size_of", size_of).def("catches", catches);
        }
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C"};
        PyMODINIT_FUNC PyInit__C() { return PyModuleDef_Init(&module); }
    """,
    "try_it.py": """
        import doubler, torch
        operators = torch.ops.doubler
        for call, argument in [(operators.twice, torch.ones(3)), (operators.size_of, "/no/file")]:
            try:
                call(argument)
            except Exception as error:
                print(f"arrived: {type(error).__name__}: {error}")
        assert operators.catches(torch.ones(3))
    """,
}
EXCEPTIONS = [
    "arrived: ValueError: on cpu, sized [3]",
    "arrived: RuntimeError: filesystem error: cannot get file size",
]


def auditwheel_tag(wheel: str) -> str:
    """The tag that auditwheel gives it, when told what torch's packages provide."""
    provided = ["libtorch*", "libc10*", "libcudart*"]
    flags = [f"--exclude={name}" for name in provided]
    platform = wheel.removesuffix(".whl").rsplit("-", 1)[1]
    with tempfile.TemporaryDirectory() as folder:
        # It takes a platform of another CPU only from the wheel itself.
        wanted = ["--plat", platform, "--only-plat"] if "x86_64" in platform else []
        command = ["auditwheel", "repair", *wanted, *flags, "-w", folder, wheel]
        subprocess.run(command, check=True, capture_output=True)
        return next(Path(folder).glob("*.whl")).stem.rsplit("-", 1)[1]


def main() -> None:
    work = dev_cache() / "real-toolchains"
    for name, text in PROJECT.items():
        (work / "doubler" / name).parent.mkdir(parents=True, exist_ok=True)
        (work / "doubler" / name).write_text(textwrap.dedent(text))
    cross = sys.argv[1:] == ["--aarch64"]
    axes = ["--cpu-arch", "aarch64", "--torch", "2.11.0", "--cuda", "13.0"] if cross else []
    out = BINARY.parents[1] / "real/toolchains"
    flags: list[str | Path] = ["--force", "--json", "--cache-dir", work / "cache", "--out", out]
    answer = subprocess.check_output([BINARY, "build", work / "doubler", *axes, *flags])
    cells = json.loads(answer)["cells"]
    if len(cells) != (1 if cross else 2):
        raise SystemExit(f"the plan has {len(cells)} cells")
    for cell in cells:
        log = Path(cell["log"])
        record = json.loads(log.with_name("build-record.json").read_text())
        tag = auditwheel_tag(cell["wheel"])
        print(f"{Path(cell['wheel']).name} in {cell['seconds']:.0f} s; auditwheel: {tag}")
        print(f"  {record['tools']}, of which provided: {', '.join(record['toolchain'])}")
        print(f"  compiles: {cell['compiles']}")
        glibc = re.search(r"manylinux_2_(\d+)", tag)
        if "-manylinux_2_28_" not in cell["wheel"] or not glibc or int(glibc[1]) > 28:
            raise SystemExit("it is not a manylinux_2_28 wheel")
        if cell["compiles"]["uncached"]:
            raise SystemExit("a compile could not be cached")
        for line in EXCEPTIONS:
            if line not in log.read_text():
                raise SystemExit(f"the test did not print {line!r}")
            print(f"  {line}")


if __name__ == "__main__":
    main()
