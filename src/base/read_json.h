// Reads JSON that may be damaged. Faults are thrown as the library's own exception type.
#pragma once

#include <cstdint>
#include <limits>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace kw {

// Also refuses deep nesting, as the library copies and writes values by recursion.
nlohmann::ordered_json parse_json(std::string_view text);
// Null for a text that parse_json refuses.
nlohmann::ordered_json try_parse_json(std::string_view text);

// From 0 to `most`. The library's own conversion would take -1 or 1e99, and change it.
std::uint64_t whole_number(const nlohmann::ordered_json& json,
                           std::uint64_t most = std::numeric_limits<std::int64_t>::max());

template <typename T>
T whole_number_as(const nlohmann::ordered_json& json, T most = std::numeric_limits<T>::max()) {
  return static_cast<T>(whole_number(json, static_cast<std::uint64_t>(most)));
}

}  // namespace kw
