#ifdef WITH_MUSA
#include <musa_runtime.h>
#define GPU(name) musa##name
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#endif

#include "csr.h"

__global__ void multiply(CsrProduct p) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= p.rows) return;
  float sum = 0;
  for (int i = p.row_starts[row]; i < p.row_starts[row + 1]; ++i) {
    sum += p.values[i] * p.x[p.columns[i]];
  }
  p.y[row] = sum;
}

int launch_product(const CsrProduct& product, int device, void* stream) {
  if (const int code = GPU(SetDevice)(device)) return code;
  multiply<<<product.rows / 128 + 1, 128, 0, static_cast<GPU(Stream_t)>(stream)>>>(product);
  return GPU(GetLastError)();
}
