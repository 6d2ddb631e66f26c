"""An ordinary torch extension, with one switch in the environment."""

import os

import torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

nvcc = ["--use_fast_math"] if os.environ.get("SWIGLU_FAST_MATH") == "1" else []
sources = ["csrc/kernel.cu", "csrc/module.cpp", "csrc/operator.cpp"]
major, minor = torch.__version__.split(".")[:2]

setup(
    ext_modules=[CUDAExtension("swiglu._C", sources, extra_compile_args={"cxx": [], "nvcc": nvcc})],
    cmdclass={"build_ext": BuildExtension},
    install_requires=[f"torch=={major}.{minor}.*"],
)
