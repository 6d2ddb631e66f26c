// How every report and record writes JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace kw {

// Indented, with a final newline. Bytes that are not UTF-8 are replaced.
std::string dump_json(const nlohmann::ordered_json& json);
// The same on one line, with no newline.
std::string compact_json(const nlohmann::ordered_json& json);
// Null for an empty text.
nlohmann::ordered_json or_null(const std::string& text);

}  // namespace kw
