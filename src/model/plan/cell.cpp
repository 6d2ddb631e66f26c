#include "model/plan/cell.h"

#include "base/text.h"
#include "model/gpu/label.h"

namespace kw {

std::string Cell::name() const {
  return format("{}-{}{}-{}", python.tag(), torch ? format("torch{}-", *torch) : "",
                toolkit.label(), cpu_arch_name(cpu));
}

std::string Cell::variant() const {
  return expand_label(Settings().label, toolkit, any_torch ? std::nullopt : torch);
}

std::vector<std::string> Cell::served_names() const {
  std::vector<std::string> names;
  names.reserve(also_serves.size());
  for (const Cell& cell : also_serves) names.push_back(cell.name());
  return names;
}

}  // namespace kw
