#pragma once

__device__ inline float shrink(float weight, float rate) {
  return weight * (1.0F - rate);
}
