#include "toolchain/provide/provided_rocm.h"

#include "base/secrets.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/url.h"
#include "toolchain/vendor/vendor_rocm.h"

namespace kw {

fs::path provide_rocm(const ToolchainStore& store, const Toolkit& toolkit, const std::string& index,
                      const fs::path& python, const std::function<Uv(const Log&)>& make_uv) {
  const std::string requirement =
      replace_all(toolkit.vendor->packages, "{version}", toolkit.version());
  const auto fill = [&](const fs::path& folder, const Log& log) {
    print(Stream::err,
          format("providing {}: {} to download from {}\n", toolkit.title(), requirement, index));
    const Uv uv = make_uv(log);
    uv.make_environment(python, folder);
    uv.install(folder, {requirement}, index);
    const fs::path root = rocm_sdk_root(folder / "bin/rocm-sdk", uv.host());
    if (root.empty()) throw Error("`rocm-sdk path --root` failed");
    write_file(folder / "kernelwheel-root", root.native());
  };
  try {
    return read_file(
        store.keep("rocm", format("1 {} {}", requirement, hide_credentials(index)), fill) /
        "kernelwheel-root");
  } catch (const Error& error) {
    throw Error(format("{} cannot be provided from {}", toolkit.title(), hide_secrets(index)),
                error.summary(), "check the network, or set rocm-index to a mirror");
  }
}

}  // namespace kw
