#include "toolchain/python/pip_settings.h"

#include <algorithm>
#include <map>

#include "base/file.h"
#include "base/text.h"
#include "model/document.h"

namespace kw {
namespace {

using PipSettings = std::map<std::string, std::string>;

// pip.conf is an INI file, whose indented lines continue a value.
void read_section(const std::string& text, const std::string& section, PipSettings& settings) {
  bool inside = false;
  std::string key;
  for (const std::string& line : split_lines(text)) {
    const std::string_view content = trim(line);
    if (content.empty() || content.starts_with('#') || content.starts_with(';')) continue;
    if (content.starts_with('[')) {
      inside = content == section;
      key.clear();
    } else if (inside && !key.empty() && !line.starts_with(content)) {
      settings[key] += format(" {}", content);
    } else if (const std::size_t at = content.find_first_of("=:");
               inside && at != std::string_view::npos) {
      key = canonical_key(content.substr(0, at));
      settings[key] = trim(content.substr(at + 1));
    }
  }
}

PipSettings read_pip_settings(const Variables& variables) {
  const fs::path home = variables.get("HOME").value_or("/");
  const fs::path named = variables.get("PIP_CONFIG_FILE").value_or("");
  std::vector<fs::path> files = {
      "/etc/xdg/pip/pip.conf", "/etc/pip.conf", home / ".pip/pip.conf",
      fs::path(variables.get("XDG_CONFIG_HOME").value_or(home / ".config")) / "pip/pip.conf",
      named};
  if (named == "/dev/null") files.clear();
  PipSettings settings;
  for (const char* section : {"[global]", "[install]"}) {
    for (const fs::path& file : files)
      read_section(try_read_file(file).value_or(""), section, settings);
  }
  for (const auto& [name, value] : variables) {
    if (name.starts_with("PIP_") && !value.empty()) settings[canonical_key(name.substr(4))] = value;
  }
  return settings;
}

}  // namespace

void adopt_pip_settings(Variables& variables) {
  PipSettings pip = read_pip_settings(variables);
  // pip passes over a folder that does not exist; uv would stop.
  std::vector<std::string> links;
  for (const std::string& link : split_any(pip["find-links"], " \t\n")) {
    if (contains(link, "://")) {
      links.push_back(link);
    } else if (is_folder(link) || is_file(link)) {
      links.push_back(absolute_path(link));
    }
  }
  pip["find-links"] = join(links, ",");

  // pip takes the best version over all of its indexes, and goes on past one that refuses a name.
  if (!pip["extra-index-url"].empty() && !variables.get("UV_INDEX") &&
      !variables.get("UV_EXTRA_INDEX_URL"))
    pip["strategy"] = "unsafe-best-match";
  // The first name is the one to set; any of them means that uv has its own setting.
  const std::vector<std::pair<std::string, std::vector<std::string>>> counterparts = {
      {"index-url", {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}},
      {"extra-index-url", {"UV_INDEX", "UV_EXTRA_INDEX_URL"}},
      {"strategy", {"UV_INDEX_STRATEGY"}},
      {"find-links", {"UV_FIND_LINKS"}},
      {"trusted-host", {"UV_INSECURE_HOST"}},
      {"cert", {"SSL_CERT_FILE"}},
      {"client-cert", {"SSL_CLIENT_CERT"}},
      {"proxy", {"HTTPS_PROXY", "https_proxy"}},
      {"proxy", {"HTTP_PROXY", "http_proxy"}}};
  for (const auto& [key, names] : counterparts) {
    const auto is_set = [&](const std::string& name) { return variables.get(name).has_value(); };
    if (!pip[key].empty() && std::ranges::none_of(names, is_set))
      variables.set(names[0], std::string(trim(pip[key])));
  }
}

bool pip_forbids_indexes(const Variables& variables) {
  const std::string value = to_lower(read_pip_settings(variables)["no-index"]);
  return value == "1" || value == "true" || value == "yes" || value == "on";
}

}  // namespace kw
