#include "format/wheel/install_path.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace kw {

std::string install_path(std::string_view member) {
  const std::string_view top = member.substr(0, member.find('/'));
  if (top != member && top.ends_with(".data")) {
    std::string_view rest = member.substr(top.size() + 1);
    if (consume(rest, "platlib/") || consume(rest, "purelib/")) return in_site_packages(rest);
    if (consume(rest, "scripts/")) return join_path("bin", rest);
    if (consume(rest, "headers/")) return join_path("include/<python>", rest);
    if (consume(rest, "data/")) return std::string(rest);
  }
  return in_site_packages(member);
}

std::string without_version(std::string_view member) {
  const std::string_view top = member.substr(0, member.find('/'));
  const bool has_version = top != member && contains(top, "-") &&
                           (top.ends_with(".data") || top.ends_with(".dist-info"));
  return std::string(has_version ? member.substr(top.rfind('.')) : member);
}

std::string in_site_packages(std::string_view relative) {
  return join_path(site_packages_path, relative);
}

bool is_in_site_packages(std::string_view path) {
  return consume(path, site_packages_path) && (path.empty() || path.starts_with('/'));
}

std::string folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return std::string(path.substr(0, slash == std::string_view::npos ? 0 : slash));
}

std::string file_name_of(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string join_path(std::string_view folder, std::string_view name) {
  return format("{}{}{}", folder, folder.empty() || name.empty() ? "" : "/", name);
}

std::optional<std::string_view> after_origin(std::string_view entry) {
  if (!consume(entry, "$ORIGIN") && !consume(entry, "${ORIGIN}")) return std::nullopt;
  if (!entry.empty() && !entry.starts_with('/')) return std::nullopt;
  return entry;
}

std::optional<std::string> resolve_run_path(std::string_view binary, std::string_view entry) {
  const auto steps = after_origin(entry);
  if (!steps) return std::nullopt;
  std::string folder = folder_of(binary);
  for (const std::string& step : split_any(*steps, "/")) {
    if (step == "..") {
      if (folder.empty()) return std::nullopt;
      folder = folder_of(folder);
    } else if (step != ".") {
      folder = join_path(folder, step);
    }
  }
  return folder;
}

std::optional<std::string> run_path_to(std::string_view binary, std::string_view folder) {
  if (is_in_site_packages(folder) && !is_in_site_packages(binary)) return std::nullopt;
  const std::vector<std::string> from = split_any(folder_of(binary), "/");
  const std::vector<std::string> to = split_any(folder, "/");
  auto [up, down] = std::ranges::mismatch(from, to);
  std::string entry = "$ORIGIN";
  for (; up != from.end(); ++up) entry += "/..";
  for (; down != to.end(); ++down) entry += "/" + *down;
  return entry;
}

}  // namespace kw
