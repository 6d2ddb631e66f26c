// A GPU toolkit at one version, such as CUDA 13.0, or none at all.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "model/gpu/vendor.h"

namespace kw {

struct Toolkit {
  Vendor vendor;
  unsigned major = 0;
  unsigned minor = 0;

  // "cuda-13.0", "cu130", "13.0", "rocm6.4", "dtk-26.04", "cpu". A patch number is dropped.
  static std::optional<Toolkit> try_parse(std::string_view text);
  static Toolkit parse(std::string_view text);

  // "13.0"; "26.04".
  std::string version() const;
  // As config spells it: "cuda-13.0".
  std::string str() const;
  // As labels and cell names spell it: "cu130", "rocm6.4".
  std::string label() const;
  // As people say it: "CUDA 13.0".
  std::string title() const;

  // The vendor's index of Python packages that has it; empty if there is none.
  std::string package_index() const;
  // Whether code built by one works with libraries built by the other.
  bool same_major(const Toolkit& other) const {
    return vendor == other.vendor && major == other.major;
  }
  auto operator<=>(const Toolkit&) const = default;
};

}  // namespace kw
