#include "compile/verify/module_id.h"

namespace kw::cc {

std::string without_module_id(std::string_view text, std::string_view id) {
  std::string result;
  while (!id.empty() && text.find(id) != std::string_view::npos) {
    const std::size_t at = text.find(id);
    std::string_view before = text.substr(0, at);
    for (const std::string_view start : {"_GLOBAL__N_", "_INTERNAL"}) {
      if (before.ends_with(start)) before.remove_suffix(start.size());
    }
    before = before.substr(0, before.find_last_not_of("0123456789_") + 1);
    result.append(before).append("$unit");
    text.remove_prefix(at + id.size());
  }
  return result.append(text);
}

}  // namespace kw::cc
