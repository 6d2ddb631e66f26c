// Where a library keeps its device code, and whether that can be moved. For `merge` and `slim`.
#pragma once

#include <optional>

#include "check/contents.h"
#include "format/splice.h"

namespace kw {

struct DeviceSection {
  // A container, with any padding behind it.
  struct Container {
    const DeviceUnit* unit = nullptr;
    std::uint64_t size = 0;
    std::uint64_t address = 0;
  };

  std::string name;
  std::uint64_t size = 0;
  std::uint64_t address = 0;
  std::uint64_t alignment = 0;
  std::vector<Container> containers;
  // Why each must stay at its address; empty if every pointer to them can be changed.
  std::string why_fixed;
  // Other libraries may ask for them by name.
  bool is_exported = false;
};

// Nothing if the binary has no device code, or some that could not be read.
std::optional<DeviceSection> device_section_of(const Wheel& wheel, const CheckedBinary& binary);

Splice bytes_of_binary(const Wheel& wheel, const CheckedBinary& binary);

// As read_contents(), but throws if anything in the wheel is damaged.
Contents read_sound_contents(const fs::path& wheel);

}  // namespace kw
