// Dependencies on packages, with their extras and markers, as PEP 508 defines them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/python/version.h"

namespace kw {

// "nvidia-cublas" for "NVIDIA_cublas" (PEP 503).
std::string canonical_package_name(std::string_view name);

// Whether a project or an extra can have that name.
bool is_valid_package_name(std::string_view name);

// Marker variables by name: "python_version", "sys_platform", "extra". Missing ones are empty.
using MarkerValues = std::map<std::string, std::string>;

struct Requirement {
  // Canonical, as are the extras.
  std::string name;
  std::vector<std::string> extras;
  Specifiers specifiers;
  std::string url;
  std::string marker;

  static std::optional<Requirement> try_parse(std::string_view text);

  bool applies(const MarkerValues& values) const;
  std::string str() const;
};

// Whether pip takes the text. Requirement::try_parse is more lenient, as people type those too.
bool is_strict_requirement(std::string_view text);

}  // namespace kw
