#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/c_env_api.h>
#include <tvm/ffi/function.h>

#include "csr.h"

namespace {

using tvm::ffi::TensorView;

template <typename T>
T* data_of(const TensorView& tensor, const DLDevice& device) {
  const int code = std::is_integral_v<T> ? kDLInt : kDLFloat;
  TVM_FFI_CHECK(tensor.ndim() == 1 && tensor.IsContiguous() && tensor.dtype().code == code &&
                    tensor.dtype().bits == 32,
                TypeError)
      << "indexes are vectors of int32, and the rest are vectors of float32";
  TVM_FFI_CHECK(device.device_type != kDLCPU && tensor.device().device_type == device.device_type &&
                    tensor.device().device_id == device.device_id,
                ValueError)
      << "all must be on one GPU";
  return static_cast<T*>(tensor.data_ptr());
}

void multiply(TensorView row_starts, TensorView columns, TensorView values, TensorView x,
              TensorView y) {
  const DLDevice device = y.device();
  const CsrProduct product{static_cast<int>(y.numel()),   data_of<int>(row_starts, device),
                           data_of<int>(columns, device), data_of<float>(values, device),
                           data_of<float>(x, device),     data_of<float>(y, device)};
  TVM_FFI_CHECK(row_starts.numel() == y.numel() + 1, ValueError) << "y must have one item a row";
  void* stream = TVMFFIEnvGetStream(device.device_type, device.device_id);
  const int code = launch_product(product, device.device_id, stream);
  TVM_FFI_CHECK(code == 0, RuntimeError) << "the launch failed with the error " << code;
}

const char* vendor() {
#ifdef WITH_MUSA
  return "MUSA";
#else
  return "CUDA";
#endif
}

}  // namespace

TVM_FFI_DLL_EXPORT_TYPED_FUNC(multiply, multiply);
TVM_FFI_DLL_EXPORT_TYPED_FUNC(vendor, vendor);
