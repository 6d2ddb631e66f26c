#include "model/plan/image_table.h"

#include "base/text.h"
#include "model/plan/placeholders.h"

namespace kw {

std::optional<std::string> base_image_of(const Cell& cell) {
  static const Value table = embedded_table("data/images.toml");
  std::string name = cell.settings.container.image;
  if (name.empty()) {
    const Value* vendor = table.find(split(cell.toolkit.str(), '-')[0]);
    const Value* row = vendor != nullptr ? vendor->find(cpu_arch_name(cell.cpu)) : nullptr;
    if (row == nullptr) return std::nullopt;
    name = row->string();
  }
  return fill_in(name, placeholders_of(cell));
}

}  // namespace kw
