// A CPython release series and its ABI: 3.12, or the free-threaded 3.13t.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "model/python/version.h"

namespace kw {

struct PythonVersion {
  unsigned minor = 0;
  bool free_threaded = false;

  // "3.12", "cp312", "py312", "312", "python3.12", "3.13t". A patch number is dropped.
  static std::optional<PythonVersion> try_parse(std::string_view text);
  static PythonVersion parse(std::string_view text);

  // "3.13t".
  std::string str() const;
  // "cp313t".
  std::string tag() const;

  // Whether the first or a late patch release of the series meets a Requires-Python.
  bool is_allowed_by(const Specifiers& specifiers) const;

  auto operator<=>(const PythonVersion&) const = default;
};

}  // namespace kw
