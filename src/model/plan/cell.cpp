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
  return collect(also_serves, &Cell::name);
}

}  // namespace kw
