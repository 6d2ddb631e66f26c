// What a merged wheel holds: kernelwheel-merged.json, in its .dist-info. Nothing reads it at run
// time.
//
// | Field            | Type         | Meaning                                                     |
// |------------------|--------------|-------------------------------------------------------------|
// | schema           | number       | 1                                                           |
// | kernel_libraries | list of text | The members that hold the shared device code                |
// | cells[].python   | text or null | "3.12" or "3.13t"; null where the tags name no one Python   |
// | cells[].torch    | text or null | A minor version                                             |
// | cells[].names    | list of text | The cells in which to test it                               |
// | cells[].binaries | table        | For each member that it loads, the name in its own wheel    |
//
// A member of .data is spelled without that folder's name and version, as `.data/platlib/a.so`.
#pragma once

#include <map>
#include <optional>

#include "format/wheel/wheel.h"
#include "model/python/python_version.h"
#include "model/python/version.h"

namespace kw {

inline constexpr const char* merged_manifest_name = "kernelwheel-merged.json";
// Begins the symbol of each container in a library of kernels.
inline constexpr std::string_view kernels_symbol_prefix = "kernelwheel_kernels_";

// One of the wheels that were merged.
struct MergedCell {
  std::optional<PythonVersion> python;
  std::optional<Version> torch;
  std::vector<std::string> names;
  std::map<std::string, std::string> binaries;

  // "Python 3.12 with torch 2.11".
  std::string title() const;
};

struct MergedWheel {
  std::vector<MergedCell> cells;
  std::vector<std::string> kernel_libraries;

  // "Python 3.11, 3.12 with torch 2.11, 2.12; Python 3.13 with torch 2.12".
  std::string describe() const;
  // The minor versions that it has for every one of its Pythons, the oldest first.
  std::vector<Version> common_torches() const;

  std::string json() const;
  // Throws if the text is damaged or newer.
  static MergedWheel parse(std::string_view text);
  // Nothing for a wheel that is not merged.
  static std::optional<MergedWheel> of(const Wheel& wheel);
};

}  // namespace kw
