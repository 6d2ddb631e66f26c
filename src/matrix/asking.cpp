#include "matrix/asking.h"

#include <memory>
#include <variant>

#include "base/text.h"
#include "matrix/cell/cell_variables.h"
#include "toolchain/python/torch_offer.h"
#include "toolchain/vendor/gpu_vendor.h"

namespace kw {

namespace {

std::optional<ToolkitFacts> ask_installed_toolkit(const Cell& cell) {
  const Host host = host_for_toolkits(cell);
  const GpuVendor& vendor = gpu_vendor(cell.toolkit.vendor);
  for (const InstalledToolkit& installed : vendor.find(host)) {
    if (installed.toolkit == cell.toolkit) return vendor.facts_of(installed, host);
  }
  return std::nullopt;
}

}  // namespace

Host host_for_toolkits(const Cell& cell) {
  Host host = configured_host(cell);
  if (!cell.environment.empty() && !cell.toolkit.package_index().empty())
    host.prepend("PATH", cell.environment.parent_path());
  return host;
}

HostFacts asking_host() {
  auto toolkits = std::make_shared<std::map<Toolkit, std::optional<ToolkitFacts>>>();
  auto offers = std::make_shared<std::map<std::string, std::variant<TorchOffer, Error>>>();
  const auto ask_toolkit = [toolkits](const Cell& cell) {
    auto& facts = (*toolkits)[cell.toolkit];
    if (!facts) facts = ask_installed_toolkit(cell);
    return facts;
  };
  const auto ask_index = [offers](const Cell& cell, const std::string& index) {
    const auto [answer, is_new] =
        offers->try_emplace(format("{} {} {}", *cell.torch, cpu_arch_name(cell.cpu), index));
    try {
      if (is_new)
        answer->second =
            ask_for_torch(*cell.torch, cell.cpu, index, cell.settings, configured_host(cell));
    } catch (const Error& error) {
      answer->second = error;
    }
    if (const Error* error = std::get_if<Error>(&answer->second)) throw Error(*error);
    return std::get<TorchOffer>(answer->second);
  };
  return {.ask_toolkit = ask_toolkit, .ask_index = ask_index};
}

}  // namespace kw
