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
Targets file_targets();
Targets record_targets();

// Ends the process, so that libFuzzer keeps the input, unless `holds`.
void require(bool holds, const char* property);
// For parsers that take a path: a folder of this process's own, with the bytes under each name.
fs::path folder_with(std::initializer_list<const char*> names, std::string_view bytes);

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

// One target of several parsers. Each gets every input.
template <auto... Parsers>
void each(std::string_view input) {
  (accepts([&] { Parsers(input); }), ...);
}

}  // namespace kw::fuzz
