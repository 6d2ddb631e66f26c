#include "swiglu.h"

namespace {

__host__ __device__ float swiglu(float gate, float up) {
  return gate / (1 + expf(-gate)) * up;
}

__global__ void swiglu_kernel(const float* gate, const float* up, float* out, std::int64_t count) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) out[i] = swiglu(gate[i], up[i]);
}

}  // namespace

void swiglu_on_cpu(const float* gate, const float* up, float* out, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) out[i] = swiglu(gate[i], up[i]);
}

cudaError_t swiglu_on_gpu(const float* gate, const float* up, float* out, std::int64_t count,
                          cudaStream_t stream) {
  constexpr unsigned block = 256;
  if (count > 0)
    swiglu_kernel<<<(count + block - 1) / block, block, 0, stream>>>(gate, up, out, count);
  return cudaGetLastError();
}
