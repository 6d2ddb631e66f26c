// URLs of an index and its files, and text made safe for HTML.
#pragma once

#include <string>
#include <string_view>

#include "base/file.h"

namespace kw {

// Percent-encodes all but slashes and what RFC 3986 calls unreserved.
std::string quote_path(std::string_view path);
std::string file_url(const fs::path& path);
// Without a final slash. Throws a usage error, naming `flag`, for what cannot be published as a
// link.
std::string read_folder_url(const std::string& flag, std::string_view text);

std::string escape_html(std::string_view text);

}  // namespace kw
