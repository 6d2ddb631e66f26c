// out = silu(gate) * up, over `count` floats.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

void swiglu_on_cpu(const float* gate, const float* up, float* out, std::int64_t count);
cudaError_t swiglu_on_gpu(const float* gate, const float* up, float* out, std::int64_t count,
                          cudaStream_t stream);
