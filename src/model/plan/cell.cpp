#include "model/plan/cell.h"

#include "base/text.h"
#include "model/gpu/label.h"

namespace kw {

Cell Cell::named(const std::string& name) {
  const std::vector<std::string> parts = split(name, '-');
  if (parts.size() != 3 && !(parts.size() == 4 && parts[1].starts_with("torch")))
    throw Error(format("\"{}\" is not the name of a cell", name));
  return {
      .python = PythonVersion::parse(parts[0]),
      .torch = parts.size() == 4 ? std::optional(Version::parse(parts[1].substr(5))) : std::nullopt,
      .toolkit = Toolkit::parse(parts[parts.size() - 2]),
      .cpu = parse_cpu_arch(parts.back())};
}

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
