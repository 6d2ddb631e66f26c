#include <cuda_runtime.h>

#include "saxpy.h"

namespace {

__global__ void saxpy_kernel(float a, const float* x, float* y, std::size_t count) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) y[i] = a * x[i] + y[i];
}

cudaError_t saxpy_on_gpu(float a, const float* x, float* y, std::size_t count) {
  constexpr unsigned block = 256;
  const std::size_t bytes = count * sizeof(float);
  float* both = nullptr;
  if (const cudaError_t status = cudaMalloc(&both, 2 * bytes)) return status;
  cudaMemcpy(both, x, bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(both + count, y, bytes, cudaMemcpyHostToDevice);
  saxpy_kernel<<<(count + block - 1) / block, block>>>(a, both, both + count, count);
  cudaMemcpy(y, both + count, bytes, cudaMemcpyDeviceToHost);
  cudaFree(both);
  return cudaGetLastError();
}

}  // namespace

bool has_gpu() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

const char* saxpy(float a, const float* x, float* y, std::size_t count) {
  if (count > 0 && has_gpu()) {
    const cudaError_t status = saxpy_on_gpu(a, x, y, count);
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
  }
  for (std::size_t i = 0; i < count; ++i) y[i] = a * x[i] + y[i];
  return nullptr;
}
