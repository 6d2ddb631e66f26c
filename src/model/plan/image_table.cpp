#include "model/plan/image_table.h"

#include "base/text.h"
#include "model/document.h"
#include "model/gpu/torch_table.h"
#include "model/plan/placeholders.h"

namespace kw {

std::optional<std::string> base_image_of(const Cell& cell) {
  static const Value table = embedded_table("data/images.toml");
  if (const std::string& name = cell.settings.container.image; !name.empty())
    return fill_in(name, placeholders_of(cell));
  const Toolkit& toolkit = cell.toolkit;
  const std::string cpu = cpu_arch_name(cell.cpu);
  const Value* vendor = table.find(toolkit.vendor->name);
  if (vendor == nullptr || vendor->find(cpu) == nullptr) return std::nullopt;
  for (const TorchRelease& release : torch_releases()) {
    if (release.version < Version::parse(table.at("since").string()) ||
        !release.has_build(toolkit, cell.cpu))
      continue;
    const std::string tag = toolkit.vendor.is_cuda()
                                ? toolkit.version()
                                : release.labels.at(toolkit).substr(toolkit.vendor->name.size());
    return replace_all(vendor->at(cpu).string(), "{tag}", tag);
  }
  if (!toolkit.vendor.is_cuda() && toolkit.package_index().empty()) return std::nullopt;
  return table.at("cpu").at(cpu).string();
}

}  // namespace kw
