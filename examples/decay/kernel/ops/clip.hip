#include <hip/hip_runtime.h>

#include "steps.h"

__global__ void clip(float* gradients, int count, float limit) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) gradients[i] = fminf(fmaxf(gradients[i], -limit), limit);
}

int clip_gradients(float* gradients, int count, float limit) {
  clip<<<count / DECAY_BLOCK + 1, DECAY_BLOCK>>>(gradients, count, limit);
  return hipGetLastError();
}
