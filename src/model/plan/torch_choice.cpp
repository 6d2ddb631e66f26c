#include "model/plan/torch_choice.h"

#include <algorithm>

#include "base/text.h"
#include "model/gpu/torch_table.h"

namespace kw {

namespace {

// PyPI's build if it suits, and else that of PyTorch's index.
TorchRelease ask_about_torch(const Cell& cell, const Toolkit& built_with, const HostFacts& host,
                             std::vector<std::string>& notes) {
  const std::string unknown = format("torch {} is not in kernelwheel's tables", *cell.torch);
  std::string failures;
  std::optional<TorchOffer> offer;
  for (const std::string& index : {std::string(), pytorch_index(*cell.torch, built_with)}) {
    if (!host.ask_index ||
        (offer && (offer->toolkit == built_with ||
                   (offer->toolkit.same_major(built_with) && offer->toolkit < built_with))))
      break;
    try {
      offer = host.ask_index(cell, index);
    } catch (const Error& error) {
      failures += "\n" + error.summary();
    }
  }
  if (!offer)
    throw cannot_build(cell, unknown + failures,
                       "if it exists, set torch-index to the index that serves it");
  notes.push_back(
      format("{}, so its index was asked: for {} it has Python {}, is built for {}{}", unknown,
             cpu_arch_name(cell.cpu), join(offer->pythons, ", "), offer->toolkit.title(),
             offer->libraries.empty() ? "" : ", and brings " + join(offer->libraries, ", ")));
  return {.version = *cell.torch,
          .pythons = offer->pythons,
          .indexes = {{offer->toolkit, offer->index}},
          .for_aarch64 = {offer->toolkit}};
}

// torch takes any toolkit of its major version. One that no torch is built for gets an
// older build: PyPI's, or else the nearest.
std::optional<Toolkit> older_build(const TorchRelease& release, const Cell& cell) {
  std::optional<Toolkit> nearest;
  bool is_newest = true;
  for (const auto& [toolkit, index] : release.indexes) {
    if (!toolkit.same_major(cell.toolkit) || !release.has_build(toolkit, cell.cpu)) continue;
    is_newest &= toolkit < cell.toolkit;
    const bool has_pypis =
        nearest && release.on_pypi.contains(cell.cpu) && release.on_pypi.at(cell.cpu) == *nearest;
    if (toolkit < cell.toolkit && !has_pypis) nearest = toolkit;
  }
  const bool is_any_torchs = std::ranges::any_of(torch_releases(), [&](const TorchRelease& other) {
    return other.indexes.contains(cell.toolkit);
  });
  const bool is_asked = find_torch_release(release.version) == nullptr;
  const bool may_pair = cell.toolkit.vendor.is_cuda() && !cell.settings.torch_toolkit &&
                        (!is_any_torchs || (is_asked && is_newest));
  return may_pair ? nearest : std::nullopt;
}

Obstacle missing_build(const TorchRelease& release, const Cell& cell, const Toolkit& built_with) {
  std::vector<std::string> labels;
  std::string pairing;
  for (const auto& [toolkit, index] : release.indexes) {
    if (!release.has_build(toolkit, cell.cpu)) continue;
    labels.push_back(toolkit.label());
    if (toolkit.same_major(cell.toolkit))
      pairing = format("set torch-toolkit to {}, ", toolkit.label());
  }
  const bool is_cpu_at_fault = release.indexes.contains(built_with);
  const bool has_pypi =
      release.on_pypi.contains(cell.cpu) && release.on_pypi.at(cell.cpu).vendor.is_cuda();
  return {format("torch {} has no {} build{}", *cell.torch, built_with.title(),
                 is_cpu_at_fault ? " for " + cpu_arch_name(cell.cpu) : ""),
          format("use {}, {}set torch-index to an index that has one",
                 has_pypi ? "--cuda " + release.on_pypi.at(cell.cpu).version()
                          : "--toolkit " + join(labels, " or "),
                 pairing)};
}

}  // namespace

Error cannot_build(const Cell& cell, const std::string& cause, const std::string& hint) {
  return Error::usage(format("{} cannot be built", cell.name()), cause, hint);
}

std::optional<Obstacle> choose_torch_index(Cell& cell, const HostFacts& host,
                                           std::vector<std::string>& notes) {
  if (!cell.torch || !cell.environment.empty()) return std::nullopt;
  Toolkit built_with = cell.settings.torch_toolkit.value_or(cell.toolkit);
  if (!builds_for_torch(cell.toolkit, built_with)) {
    throw cannot_build(cell, format("torch-toolkit is {}, of another major version", built_with),
                       "set it in an override, for the cells of that major version");
  }
  const TorchRelease* known = find_torch_release(*cell.torch);
  if (!cell.settings.torch_index.empty()) {
    const bool is_spelled = known != nullptr && known->labels.contains(built_with);
    cell.torch_index = replace_all(cell.settings.torch_index, "{toolkit}",
                                   is_spelled ? known->labels.at(built_with) : built_with.label());
    return std::nullopt;
  }
  if (const Vendor vendor = cell.toolkit.vendor;
      !vendor->fork_of.empty() || !vendor->torch_plugin.empty()) {
    return Obstacle{format("torch {} has no {} build", *cell.torch, cell.toolkit.title()),
                    "set torch-index to the vendor's index, or build with --env"};
  }
  const TorchRelease release =
      known != nullptr ? *known : ask_about_torch(cell, built_with, host, notes);
  if (std::ranges::count(release.pythons, cell.python) == 0) {
    return Obstacle{format("torch {} has no Python {} build", *cell.torch, cell.python),
                    format("use --python with any of {}", join(release.pythons, ", "))};
  }
  if (!release.has_build(built_with, cell.cpu)) {
    const auto older = older_build(release, cell);
    if (!older) return missing_build(release, cell, built_with);
    built_with = *older;
    notes.push_back(
        format("torch {} has no {} build: using that for {}; torch-toolkit names another",
               *cell.torch, cell.toolkit.title(), built_with.title()));
  }
  if (!release.on_pypi.contains(cell.cpu) || built_with != release.on_pypi.at(cell.cpu))
    cell.torch_index = release.indexes.at(built_with);
  return std::nullopt;
}

}  // namespace kw
