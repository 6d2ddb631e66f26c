// The config table [tool.kernelwheel.check]: what a project says is as it should be.
#pragma once

#include <string>
#include <vector>

#include "model/document.h"

namespace kw {

struct CheckSettings {
  // Codes of findings to leave out.
  std::vector<std::string> ignore;
  // Globs for what is built for only some GPUs on purpose: members, and translation units by
  // their source's or their kernel's name.
  std::vector<std::string> short_libraries;
  std::vector<std::string> short_units;
  // It needs no kernels of its own: it compiles them when it runs, or only calls libraries.
  bool compiles_at_run_time = false;
  // Whether the wheel is bound for PyPI.
  bool pypi = false;

  // Sets the keys that `table` has. Throws a usage error for an unknown key or code.
  void read(const Value& table);

  bool operator==(const CheckSettings&) const = default;
};

// The codes that `value` lists. Throws a usage error for an unknown one.
std::vector<std::string> read_finding_codes(const Value& value);

}  // namespace kw
