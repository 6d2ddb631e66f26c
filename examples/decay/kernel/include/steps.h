// The optimiser's steps, on memory of the GPU. Each returns HIP's error code.
#pragma once

#ifndef DECAY_BLOCK
#define DECAY_BLOCK 256
#endif

int decay_weights(float* weights, int count, float rate);
int clip_gradients(float* gradients, int count, float limit);
