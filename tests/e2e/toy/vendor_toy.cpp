// A made-up vendor. With the rows in data/ beside it, this is all that one more takes.
#include "toolchain/vendor/gpu_vendor.h"

namespace kw {
namespace {

class Toy final : public GpuVendor {
 public:
  Toy() : GpuVendor("toy") {}

 private:
  std::optional<std::string> version_of(const InstalledToolkit& installed,
                                        const Host& host) const override {
    return first_version(host.answer_of({installed.compiler(), "--version"}), "toycc version");
  }
};

}  // namespace

const GpuVendor& toy_vendor() {
  static const Toy vendor;
  return vendor;
}

}  // namespace kw
