#include "format/device/device_scanner.h"

#include <algorithm>

#include "base/text.h"
#include "format/device/fatbin.h"
#include "format/device/offload_bundle.h"

namespace kw {
namespace {

using Unread = UnreadDeviceCode::Kind;

// How much of a container is in view when it is read: enough to decode the start of any payload.
constexpr std::size_t unit_lookahead = 512 * 1024;
constexpr std::size_t unit_alignment = 8;

bool may_begin_unit(std::string_view word) {
  return word == fatbin_magic || word == bundle_magic.substr(0, unit_alignment) ||
         word.starts_with(compressed_bundle_magic);
}

}  // namespace

void DeviceScanner::feed(std::string_view bytes) {
  // Moving the window costs a copy, so it waits until there is much to drop.
  const std::uint64_t passed = position_ - window_offset_;
  if (passed >= window_.size()) {
    const std::size_t skipped = std::min<std::uint64_t>(passed - window_.size(), bytes.size());
    window_offset_ += window_.size() + skipped;
    window_.clear();
    bytes.remove_prefix(skipped);
  } else if (passed >= 2 * unit_lookahead) {
    window_.erase(0, passed);
    window_offset_ = position_;
  }
  window_.append(bytes);
  scan(unit_lookahead);
}

void DeviceScanner::scan(std::size_t lookahead) {
  while (position_ + lookahead <= window_offset_ + window_.size()) {
    const auto ahead = std::string_view(window_).substr(position_ - window_offset_);
    if (in_fatbin_) {
      read_entry(ahead.substr(0, unit_lookahead));
    } else if (!skip_padding(ahead)) {
      search(ahead, ahead.size() - lookahead + 1);
    }
  }
}

void DeviceScanner::read_entry(std::string_view bytes) {
  Found& fatbin = found_.back();
  if (const auto size = read_fatbin_entry(bytes, fatbin.end - position_, fatbin.unit)) {
    position_ += *size;
    in_fatbin_ = position_ < fatbin.end;
  } else {
    found_.pop_back();
    in_fatbin_ = false;
  }
}

bool DeviceScanner::skip_padding(std::string_view bytes) {
  if (found_.empty() || found_.back().padded_end != position_ || bytes[0] != '\0') return false;
  position_ += std::min(bytes.find_first_not_of('\0'), bytes.size());
  found_.back().padded_end = position_;
  return true;
}

// Looks for a container that begins in the first `starts` bytes.
void DeviceScanner::search(std::string_view bytes, std::size_t starts) {
  const std::uint64_t origin = position_;
  std::size_t at = (unit_alignment - origin % unit_alignment) % unit_alignment;
  for (; at < starts && at + unit_alignment <= bytes.size(); at += unit_alignment) {
    if (!may_begin_unit({&bytes[at], unit_alignment})) continue;
    position_ = origin + at;
    if (begin_unit(bytes.substr(at, unit_lookahead))) return;
  }
  position_ = origin + std::max(at, starts);
}

bool DeviceScanner::begin_unit(std::string_view bytes) {
  if (const auto size = fatbin_size(bytes)) {
    found_.push_back({{.offset = position_}, position_ + *size, position_ + *size});
    in_fatbin_ = *size > fatbin_header_size;
    position_ += fatbin_header_size;
    return true;
  }
  auto bundle = read_offload_bundle(bytes);
  if (!bundle) return false;
  bundle->unit.offset = position_;
  position_ += bundle->size.value_or(unit_alignment);
  found_.push_back({std::move(bundle->unit), position_, position_, bundle->size.has_value()});
  return true;
}

void DeviceScanner::take_section(const SectionExtent& section, DeviceFormat wanted,
                                 std::vector<DeviceUnit>& units, DeviceCode& code) {
  const Unread kind = wanted == DeviceFormat::fatbin ? Unread::fatbin : Unread::offload_bundle;
  if (section.size == 0) {
    code.unread.push_back({kind, section.name, "its contents are not in this file"});
    return;
  }
  const std::uint64_t end = section.offset + section.size;
  std::uint64_t explained = section.offset;
  std::optional<std::uint64_t> gap;
  for (Found& found : found_) {
    const std::uint64_t start = found.unit.offset;
    if (start < section.offset || found.end > end || found.unit.format != wanted) continue;
    if (start > explained && !gap) gap = explained;
    explained = found.end_is_known ? found.padded_end : end;
    units.push_back(std::move(found.unit));
  }
  if (explained < end && !gap) gap = explained;
  if (gap) {
    code.unread.push_back({kind, section.name,
                           format("no valid container starts at byte {}", *gap - section.offset),
                           true});
  }
}

DeviceCode DeviceScanner::finish(const std::vector<SectionExtent>& sections) {
  scan(1);
  if (in_fatbin_) found_.pop_back();

  DeviceCode code;
  for (const SectionExtent& section : sections) {
    const std::string& name = section.name;
    if (name == ".nv_fatbin") {
      take_section(section, DeviceFormat::fatbin, code.units, code);
    } else if (name == "__nv_relfatbin") {
      take_section(section, DeviceFormat::fatbin, code.relocatable, code);
    } else if (name == ".hip_fatbin") {
      take_section(section, DeviceFormat::offload_bundle, code.units, code);
    } else if (name.ends_with("_fatbin") || name.starts_with(bundle_magic) ||
               name == ".llvm.offloading") {
      code.unread.push_back({Unread::other, name, "its format is not known"});
    }
  }
  // The loader needs no section table, so a library can lose it and keep its device code.
  if (sections.empty() && !found_.empty()) {
    const bool fatbin = found_.front().unit.format == DeviceFormat::fatbin;
    code.unread.push_back({fatbin ? Unread::fatbin : Unread::offload_bundle, "device code",
                           "the file has no section table"});
  }
  return code;
}

}  // namespace kw
