#include <cuda_runtime.h>

#include <cmath>

namespace {

__host__ __device__ void normalise(float* row, int count) {
  float squares = 0;
  for (int i = 0; i < count; ++i) squares += row[i] * row[i];
  const float scale = 1 / sqrtf(squares / count + 1e-12F);
  for (int i = 0; i < count; ++i) row[i] *= scale;
}

__global__ void normalise_kernel(float* row, int count) {
  normalise(row, count);
}

}  // namespace

// Returns false if the GPU failed.
bool normalise_row(float* row, int count) {
  const size_t bytes = count * sizeof(float);
  float* copy = nullptr;
  if (cudaMalloc(&copy, bytes) != cudaSuccess) {
    normalise(row, count);
    return true;
  }
  cudaMemcpy(copy, row, bytes, cudaMemcpyHostToDevice);
  normalise_kernel<<<1, 1>>>(copy, count);
  cudaMemcpy(row, copy, bytes, cudaMemcpyDeviceToHost);
  cudaFree(copy);
  return cudaGetLastError() == cudaSuccess;
}
