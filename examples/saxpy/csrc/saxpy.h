// y = a * x + y, on the GPU if there is one.
#pragma once

#include <cstddef>

bool has_gpu();
// Returns CUDA's message if it failed, and otherwise nullptr.
const char* saxpy(float a, const float* x, float* y, std::size_t count);
