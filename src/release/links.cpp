#include "release/links.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/url.h"

namespace kw {

std::string quote_path(std::string_view path) {
  return percent_encoded(path, "/");
}

std::string file_url(const fs::path& path) {
  return "file://" + quote_path(absolute_path(path).native());
}

std::string read_folder_url(const std::string& flag, std::string_view text) {
  text = trim(text);
  const auto refuse = [&](const std::string& cause) {
    throw Error::usage(format("{} {} cannot be used", flag, hide_secrets(text)), cause,
                       "write it like https://example.org/wheels");
  };
  std::string_view rest = text;
  if (!consume(rest, "https://") && !consume(rest, "http://") && !consume(rest, "file://"))
    refuse("it does not begin with https://, http:// or file://");
  while (text.ends_with('/') && !rest.empty()) {
    text.remove_suffix(1);
    rest.remove_suffix(1);
  }
  if (rest.empty()) refuse("it names no place");
  if (contains(rest.substr(0, rest.find('/')), "@")) refuse("its password would be published");
  if (std::ranges::any_of(rest, [](const char& letter) {
        return std::isgraph(static_cast<unsigned char>(letter)) == 0 ||
               contains("?#\"'<>\\`", {&letter, 1});
      })) {
    refuse("it has a query, a fragment, or a character that must be percent-encoded");
  }
  return std::string(text);
}

std::string escape_html(std::string_view text) {
  std::string escaped = replace_all(text, "&", "&amp;");
  escaped = replace_all(replace_all(escaped, "<", "&lt;"), ">", "&gt;");
  return replace_all(escaped, "\"", "&quot;");
}

}  // namespace kw
