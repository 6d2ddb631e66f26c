#include "matrix/cell/cell_variables.h"

#include "base/text.h"
#include "compile/request/settings.h"
#include "toolchain/git.h"

namespace kw {
namespace {

// Fills in placeholders and variables. $$ is a dollar sign, and $ORIGIN is the dynamic loader's.
class Expansion {
 public:
  Expansion(Variables variables, Placeholders values)
      : variables_(std::move(variables)), values_(std::move(values)) {
    for (auto& [name, value] : values_) value = replace_all(value, "$", "$$");
  }

  bool knows_all_of(const std::string& text) const {
    return !has_placeholder(fill_in(text, values_));
  }
  void learn(const std::string& name, const std::string& value) { variables_.set(name, value); }
  const std::vector<std::string>& warnings() const { return warnings_; }

  std::string of(const std::string& setting, const std::string& typed) {
    constexpr std::string_view letters =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    const std::string filled = fill_in(typed, values_);
    std::string_view text = filled;
    std::string result;
    for (std::size_t at = text.find('$'); at != std::string_view::npos; at = text.find('$')) {
      result += text.substr(0, at);
      text.remove_prefix(at + 1);
      std::string_view rest = text;
      const bool braced = consume(rest, "{");
      const std::string name(rest.substr(0, rest.find_first_not_of(letters)));
      rest.remove_prefix(name.size());
      std::optional<std::string> value = variables_.get(name);
      if (braced && consume(rest, ":-")) {
        const std::string fallback(rest.substr(0, rest.find('}')));
        rest.remove_prefix(fallback.size());
        value = value.value_or(fallback);
      }
      if (name.empty() || name == "ORIGIN" || (braced && !consume(rest, "}"))) {
        result += '$';
        consume(text, "$");
        continue;
      }
      if (!value) warn_of(setting, name);
      result += value.value_or("");
      text = rest;
    }
    return result.append(text);
  }

 private:
  void warn_of(const std::string& setting, const std::string& name) {
    warnings_.push_back(format("{} uses ${}, which is empty{}; write ${{{}:-}} if it may be",
                               setting, name,
                               variables_.get("KERNELWHEEL_CONTAINER_IMAGE")
                                   ? " in the container unless container-variables names it"
                                   : ", as it is not set",
                               name));
  }

  Variables variables_;
  Placeholders values_;
  std::vector<std::string> warnings_;
};

void use_mirrors(const ToolchainSettings& mirrors, Variables& variables) {
  if (!mirrors.pip_index.empty()) {
    variables.unset("UV_INDEX_URL");
    for (const char* name : {"UV_DEFAULT_INDEX", "PIP_INDEX_URL"})
      variables.set(name, mirrors.pip_index);
  }
  if (mirrors.github_mirror.empty()) return;
  variables.set("GITHUB_MIRROR", mirrors.github_mirror);
  // git's config, as variables, so that FetchContent's clones and submodules follow too.
  const auto count = parse_number(variables.get("GIT_CONFIG_COUNT").value_or("")).value_or(0);
  variables.set(format("GIT_CONFIG_KEY_{}", count),
                format("url.{}/.insteadOf", mirrors.github_mirror));
  variables.set(format("GIT_CONFIG_VALUE_{}", count), "https://github.com/");
  variables.set("GIT_CONFIG_COUNT", std::to_string(count + 1));
}

// CMake takes the last of two values, so the variable beats the setting.
void add_cmake_arguments(const ToolchainSettings& settings, Expansion& expansion,
                         Variables& variables) {
  if (settings.cmake_args.empty()) return;
  const std::string& mirror = settings.github_mirror;
  const std::string arguments =
      replace_all(expansion.of("cmake-args", join(settings.cmake_args, " ")), "{github}",
                  mirror.empty() ? "github.com" : mirror.substr(mirror.find("://") + 3));
  const auto given = variables.get("CMAKE_ARGS");
  variables.set("CMAKE_ARGS", given ? arguments + " " + *given : arguments);
}

Host host_with(const Settings& settings, Expansion& expansion) {
  Host variables = *settings.host;
  for (const char* name : git_location_variables) variables.unset(name);
  for (const auto& [name, value] : settings.environment) {
    if (expansion.knows_all_of(value)) variables.set(name, expansion.of(name, value));
  }
  use_mirrors(settings.toolchains, variables);
  for (const auto& [name, value] : variables) {
    if (settings.host->get(name) != value) expansion.learn(name, value);
  }
  add_cmake_arguments(settings.toolchains, expansion, variables);
  return variables;
}

}  // namespace

Host configured_host(const Settings& settings, const Placeholders& values) {
  Expansion expansion(*settings.host, values);
  return host_with(settings, expansion);
}

Host configured_host(const Cell& cell) {
  return configured_host(cell.settings, placeholders_of(cell));
}

CellVariables activated_variables(const Cell& cell, const Interpreter& interpreter,
                                  const CellPlaces& places, const fs::path& temp) {
  Expansion expansion(*cell.settings.host, placeholders_of(cell, places));
  expansion.learn("KERNELWHEEL_CELL", cell.name());
  if (is_file(interpreter.prefix / "pyvenv.cfg"))
    expansion.learn("VIRTUAL_ENV", interpreter.prefix);
  if (const Vendor vendor = cell.toolkit.vendor; !places.toolkit.empty()) {
    for (const auto* names : {&vendor->roots, &vendor->other_roots}) {
      for (const std::string& name : *names) expansion.learn(name, places.toolkit);
    }
    expansion.learn(vendor->arch_variable, join(cell.gpu_archs, ";"));
  }
  Host variables = host_with(cell.settings, expansion);
  if (cell.environment.empty()) {
    const auto path = variables.get("PYTHONPATH");
    variables = isolated_from_user_packages(variables);
    if (cell.settings.environment.contains("PYTHONPATH"))
      variables.set("PYTHONPATH", path.value_or(""));
  } else {
    variables.set("PYTHONDONTWRITEBYTECODE", "1");
  }
  variables.unset("VIRTUAL_ENV");
  if (is_file(interpreter.prefix / "pyvenv.cfg")) variables.set("VIRTUAL_ENV", interpreter.prefix);
  variables.prepend("PATH", interpreter.executable.parent_path());
  variables.set("TMPDIR", temp);
  variables.set("PYTHONUNBUFFERED", "1");
  variables.set("KERNELWHEEL_CELL", cell.name());
  return {variables, expansion.warnings()};
}

void share_out_cores(const Cell& cell, unsigned jobs, Variables& variables) {
  // More calls at once overlap their lookups in a distant cache, and let a shard that knows its
  // files' times begin with the longest. The launcher still keeps compilers within `jobs`.
  const auto team = cc::team_settings(variables);
  const ClusterSettings& cluster = cell.settings.cluster;
  if ((team && !team->url.empty()) || (cluster.compile_shard && !cluster.compile_times.empty()))
    jobs *= 4;
  if (!cell.settings.environment.contains("MAX_JOBS"))
    variables.set("MAX_JOBS", std::to_string(jobs));
  if (!variables.get("CMAKE_BUILD_PARALLEL_LEVEL"))
    variables.set("CMAKE_BUILD_PARALLEL_LEVEL", std::to_string(jobs));
  if (const unsigned threads = cell.settings.toolchains.nvcc_threads;
      threads > 0 && !cell.settings.environment.contains("NVCC_THREADS")) {
    variables.set("NVCC_THREADS", std::to_string(threads));
  }
}

}  // namespace kw
