// Finding a library's device code in one pass over its bytes, in constant memory.
//
// An ELF file's section table comes last, after perhaps gigabytes of device code. So containers
// are recognised by their magic as the bytes go by, and held against the sections afterwards: a
// section counts as read only if containers and zero padding account for every byte of it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/device/device_code.h"

namespace kw {

struct SectionExtent {
  std::string name;
  std::uint64_t offset = 0;
  // In the file: 0 for a section whose contents were taken out.
  std::uint64_t size = 0;
};

class DeviceScanner {
 public:
  // The file's next bytes, in pieces of any size.
  void feed(std::string_view bytes);
  DeviceCode finish(const std::vector<SectionExtent>& sections);

 private:
  struct Found {
    DeviceUnit unit;
    std::uint64_t end = 0;
    // Where the zeros after it stop.
    std::uint64_t padded_end = 0;
    bool end_is_known = true;
  };

  void scan(std::size_t lookahead);
  void read_entry(std::string_view bytes);
  bool skip_padding(std::string_view bytes);
  void search(std::string_view bytes, std::size_t starts);
  bool begin_unit(std::string_view bytes);
  void take_section(const SectionExtent& section, DeviceFormat wanted,
                    std::vector<DeviceUnit>& units, DeviceCode& code);

  std::string window_;
  std::uint64_t window_offset_ = 0;
  // The next byte to look at, which may lie beyond the window.
  std::uint64_t position_ = 0;
  // Whether the last of `found_` has entries still to come.
  bool in_fatbin_ = false;
  std::vector<Found> found_;
};

}  // namespace kw
