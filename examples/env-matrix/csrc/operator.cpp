// The operator swiglu::into. It does not use Python, so every Python shares its object.
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

#include "swiglu.h"

namespace {

void swiglu_into(const at::Tensor& gate, const at::Tensor& up, const at::Tensor& out) {
  for (const at::Tensor& each : {gate, up, out}) {
    TORCH_CHECK(
        each.is_contiguous() && each.sizes() == out.sizes() && each.device() == out.device(),
        "the tensors must be contiguous, and of one shape and device");
  }
  const float* gates = gate.const_data_ptr<float>();
  const float* ups = up.const_data_ptr<float>();
  if (out.is_cpu()) return swiglu_on_cpu(gates, ups, out.data_ptr<float>(), out.numel());
  const c10::cuda::CUDAGuard guard(out.device());
  C10_CUDA_CHECK(swiglu_on_gpu(gates, ups, out.data_ptr<float>(), out.numel(),
                               c10::cuda::getCurrentCUDAStream()));
}

}  // namespace

TORCH_LIBRARY(swiglu, library) {
  library.def("into(Tensor gate, Tensor up, Tensor(a!) out) -> ()", swiglu_into);
}
