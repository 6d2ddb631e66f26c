#include "model/cell.h"

#include "base/text.h"
#include "model/label.h"

namespace kw {

std::string Cell::name() const {
  return format("{}-{}{}-{}", python.tag(), torch ? format("torch{}-", *torch) : "",
                toolkit.label(), cpu_arch_name(cpu));
}

std::string Cell::variant() const {
  return expand_label(Settings().label, toolkit, torch);
}

}  // namespace kw
