// The fuzz targets. Each gives bytes to a parser, which may refuse them only by throwing Error.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/file.h"

namespace kw::fuzz {

using Targets = std::map<std::string, void (*)(std::string_view)>;

Targets format_targets();
Targets model_targets();
Targets compile_targets();

// Ends the process, so that libFuzzer keeps the input, unless `holds`.
void require(bool holds, const char* property);
// For a parser that takes a path. The file lies in a folder of this process's own.
fs::path as_file(const std::string& name, std::string_view bytes);

// Whether `parse` took its input.
template <typename Parse>
bool accepts(Parse parse) {
  try {
    parse();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace kw::fuzz
