// Which expert each token goes to: one function, for the GPU and for the CPU.
#include <cuda_runtime.h>

extern "C" __host__ __device__ int expert_of(int token, int experts) {
  return (token * 7 + 3) % experts;
}

extern "C" __global__ void route(const int* tokens, int* chosen, int count, int experts) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) chosen[i] = expert_of(tokens[i], experts);
}
