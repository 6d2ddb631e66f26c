// Whose each file of a unit is, judged by its folder and by what it includes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compile/sharing/unit_text.h"

namespace kw::cc {

enum class Origin : std::uint8_t {
  project,
  library,
  // A library's header that includes Python's, as those of pybind11 and some of torch's do.
  binding,
  // A system header that only some Pythons bring in.
  by_python,
  python,
};

struct Origins {
  // For each inclusion.
  std::vector<Origin> of;
  // The standard headers that Python.h is the first to include. They stay, because the project may
  // rely on them, but each Python has them in another order. Here they are in a fixed one.
  std::vector<std::string> standard_headers;
  // For each inclusion: the place in that list of the header that it is part of, or SIZE_MAX.
  std::vector<std::size_t> rank;
  // They include parts of each other, so only the preprocessor can put them in that order.
  bool are_entangled = false;
};

// The unit's paths are stable ones.
Origins find_origins(const UnitText& unit);

// torch's C++ modules, optimisers, data loaders and operators, of which a file uses few or none.
bool is_torch_front_end(std::string_view path);
// Has those cut as bindings are: whatever is used of them is put back. With `only`, all else stays.
void cut_front_end_too(const UnitText& unit, bool only, Origins& origins);

}  // namespace kw::cc
