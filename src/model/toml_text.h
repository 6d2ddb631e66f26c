// Writes values as TOML.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace kw {

std::string toml_string(std::string_view text);
std::string toml_list(const std::vector<std::string>& texts);
// The values are TOML already.
std::string toml_table(const std::map<std::string, std::string>& values);

}  // namespace kw
