// A matrix in compressed sparse rows, and its product with a vector.
#pragma once

struct CsrProduct {
  int rows;
  const int* row_starts;
  const int* columns;
  const float* values;
  const float* x;
  float* y;
};

// Returns the runtime's error code.
int launch_product(const CsrProduct& product, int device, void* stream);
