#include "container/container_variables.h"

#include <algorithm>

#include "base/secrets.h"
#include "base/text.h"
#include "base/url.h"
#include "base/user_tables.h"
#include "toolchain/python/pip_settings.h"

namespace kw {
namespace {

// With the user's pip settings, from variables and files, in uv's spelling.
Variables with_pip_settings(Variables variables) {
  adopt_pip_settings(variables);
  if (pip_forbids_indexes(variables)) variables.set("PIP_NO_INDEX", "1");
  return variables;
}

Variables matching(const Variables& variables, const std::vector<std::string>& globs) {
  Variables chosen;
  for (const auto& [name, value] : variables) {
    // A shell can set no other name.
    if (matches_glob("[0-9]*", name) || matches_glob("*[!A-Za-z0-9_]*", name)) continue;
    if (matches_any(globs, name)) chosen.set(name, value);
  }
  return chosen;
}

// An index or a mirror may be a folder of this machine.
void mount_local_places(const std::string& value, std::vector<Mount>& mounts) {
  for (const std::string& word : split_any(value, " ,")) {
    const std::size_t scheme = word.find("file://");
    const fs::path place =
        scheme == std::string::npos ? word : percent_decoded(word.substr(scheme + 7));
    if (!place.is_absolute() || !fs::exists(place)) continue;
    // A `simple` folder's pages often link to files beside it.
    fs::path folder = absolute_path(place);
    // But /tmp or /opt would hide the image's own.
    if (folder.filename() == "simple" && folder.parent_path().parent_path().has_filename())
      folder = folder.parent_path();
    if (folder.has_filename()) mounts.push_back({folder, folder});
  }
}

// A copy, since a mount over the image's own certificates would keep it from updating them.
void hand_over_files(const Container& container, const Variables& own, Variables& variables) {
  const fs::path home = own.get("HOME").value_or("/");
  const fs::path config = own.get("XDG_CONFIG_HOME").value_or(home / ".config");
  const auto first_of = [&](const char* name, std::vector<fs::path> usual) {
    if (const auto named = own.get(name)) usual = {*named};
    const auto found = std::ranges::find_if(usual, is_file);
    return found == usual.end() ? fs::path() : *found;
  };
  const auto copy = [&](const fs::path& file, const std::vector<std::string>& names) {
    if (file.empty()) return;
    const fs::path inside = container.hand_over(to_lower(names[0]), read_file(file));
    for (const std::string& name : names) variables.set(name, inside);
  };
  copy(first_of("SSL_CERT_FILE", {}),
       {"SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"});
  copy(first_of("SSL_CLIENT_CERT", {}), {"SSL_CLIENT_CERT", "PIP_CLIENT_CERT"});
  copy(first_of("NETRC", {}), {"NETRC"});
  copy(first_of(tables_variable, {}), {tables_variable});
  if (!own.get("UV_NO_CONFIG")) {
    copy(first_of("UV_CONFIG_FILE", {config / "uv/uv.toml", "/etc/uv/uv.toml"}),
         {"UV_CONFIG_FILE"});
  }
}

}  // namespace

Variables named_variables(const Settings& settings) {
  return matching(*settings.host, settings.container.variables);
}

Variables mirror_variables(const Cell& cell) {
  Variables variables =
      matching(with_pip_settings(*cell.settings.host),
               {"UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_FIND_LINKS",
                "UV_EXTRA_INDEX_URL", "UV_INDEX_STRATEGY", "UV_EXCLUDE_NEWER", "PIP_NO_INDEX"});
  const ToolchainSettings& mirrors = cell.settings.toolchains;
  const auto set = [&](const char* name, const std::string& value) {
    if (!value.empty()) variables.set(name, value);
  };
  const auto either = [&](const char* first, const char* second) {
    return variables.get(first).value_or(variables.get(second).value_or(""));
  };
  set("UV_DEFAULT_INDEX", mirrors.pip_index);
  set("PIP_INDEX_URL", either("UV_DEFAULT_INDEX", "UV_INDEX_URL"));
  set("TORCH_INDEX_URL", cell.torch_index);
  set("GITHUB_MIRROR", mirrors.github_mirror);
  set("YUM_MIRROR", mirrors.yum_mirror);
  return variables;
}

Variables network_variables(const Variables& own) {
  return matching(with_pip_settings(own),
                  {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy",
                   "https_proxy", "all_proxy", "no_proxy", "UV_INDEX_*_USERNAME",
                   "UV_INDEX_*_PASSWORD", "UV_INSECURE_HOST", "UV_HTTP_*", "UV_OFFLINE"});
}

void pass_variables(const Cell& cell, const Container& container, ContainerRun& run) {
  const Variables mirrors = mirror_variables(cell);
  for (const Variables& kind :
       {network_variables(*cell.settings.host), mirrors, named_variables(cell.settings)}) {
    for (const auto& [name, value] : kind) run.variables.set(name, value);
  }
  for (const auto& [name, value] : mirrors) mount_local_places(value, run.mounts);
  mount_local_places(cell.settings.toolchains.conda_channel, run.mounts);
  mount_local_places(cell.settings.toolchains.rocm_index, run.mounts);
  hand_over_files(container, with_pip_settings(*cell.settings.host), run.variables);
}

std::vector<std::string> secrets_in(const std::string& name, const std::string& value) {
  if (has_secret_name(name)) return split_any(value, "\r\n");
  std::vector<std::string> secrets;
  for (const std::string& word : split_any(value, " \t\n")) {
    const auto url = Url::parse(word);
    if (!url) continue;
    // The user is the secret where a token stands alone.
    const std::string_view key =
        url->password().value_or("").empty() ? url->user() : *url->password();
    if (!key.empty()) secrets.insert(secrets.end(), {std::string(key), percent_decoded(key)});
    if (const std::size_t query = word.find('?'); query != std::string::npos && word.back() != '?')
      secrets.push_back(word.substr(query + 1));
  }
  return secrets;
}

std::string describe_without_secrets(const Variables& variables) {
  std::string text;
  for (const auto& [name, value] : variables) {
    // A query may as well say what to download.
    text += format("{}={}\n", name, has_secret_name(name) ? "***" : hide_credentials(value));
  }
  return text;
}

}  // namespace kw
