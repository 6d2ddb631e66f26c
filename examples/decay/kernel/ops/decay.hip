#include <hip/hip_runtime.h>

#include "shrink.cuh"
#include "steps.h"

__global__ void decay(float* weights, int count, float rate) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) weights[i] = shrink(weights[i], rate);
}

int decay_weights(float* weights, int count, float rate) {
  decay<<<count / DECAY_BLOCK + 1, DECAY_BLOCK>>>(weights, count, rate);
  return hipGetLastError();
}
