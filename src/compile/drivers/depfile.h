// Dependency files in make's syntax, as compilers write them and ninja reads them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compile/drivers/invocation.h"

namespace kw::cc {

std::string escape_for_make(std::string_view path);
// The prerequisites of the one rule in `text`, whose target holds no colon.
std::vector<std::string> parse_depfile(std::string_view text);
// `paths` start with the source.
std::string format_depfile(const DepfileRequest& request, const std::vector<std::string>& paths);

}  // namespace kw::cc
