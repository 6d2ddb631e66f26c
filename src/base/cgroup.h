// The limits that this process's control group, and the groups above it, put on it.
#pragma once

#include <cstdint>
#include <optional>

#include "base/file.h"

namespace kw {

// Reads both versions of cgroups. `root` stands for `/`.
class ControlGroup {
 public:
  explicit ControlGroup(fs::path root = "/") : root_(std::move(root)) {}

  // Rounded up to whole cores.
  std::optional<std::uint64_t> cores() const;
  std::optional<std::uint64_t> memory() const;

 private:
  // Of the group and those above it, in each hierarchy that may hold the controller.
  std::vector<fs::path> folders(const std::string& controller) const;

  fs::path root_;
};

}  // namespace kw
