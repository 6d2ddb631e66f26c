#include "matrix/cell/cell_variables.h"

#include "base/text.h"
#include "toolchain/git.h"

namespace kw {
namespace {

// $$ is a dollar sign, and $ORIGIN is the dynamic loader's.
std::string expand(std::string_view text, const Variables& variables) {
  constexpr std::string_view letters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  std::string result;
  for (std::size_t at = text.find('$'); at != std::string_view::npos; at = text.find('$')) {
    result += text.substr(0, at);
    text.remove_prefix(at + 1);
    std::string_view rest = text;
    const bool braced = consume(rest, "{");
    const std::string name(rest.substr(0, rest.find_first_not_of(letters)));
    rest.remove_prefix(name.size());
    if (name.empty() || name == "ORIGIN" || (braced && !consume(rest, "}"))) {
      result += '$';
      consume(text, "$");
    } else {
      result += variables.get(name).value_or("");
      text = rest;
    }
  }
  return result.append(text);
}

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
void add_cmake_arguments(const ToolchainSettings& settings, Variables& variables) {
  if (settings.cmake_args.empty()) return;
  const std::string& mirror = settings.github_mirror;
  const std::string arguments =
      replace_all(expand(join(settings.cmake_args, " "), variables), "{github}",
                  mirror.empty() ? "github.com" : mirror.substr(mirror.find("://") + 3));
  const auto given = variables.get("CMAKE_ARGS");
  variables.set("CMAKE_ARGS", given ? arguments + " " + *given : arguments);
}

}  // namespace

Host configured_host(const Settings& settings) {
  Host variables = *settings.host;
  for (const char* name : git_location_variables) variables.unset(name);
  for (const auto& [name, value] : settings.environment)
    variables.set(name, expand(value, *settings.host));
  use_mirrors(settings.toolchains, variables);
  add_cmake_arguments(settings.toolchains, variables);
  return variables;
}

Variables activated_variables(const Cell& cell, const Interpreter& interpreter,
                              const fs::path& temp) {
  Host variables = configured_host(cell.settings);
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
  return variables;
}

void share_out_cores(const Cell& cell, unsigned jobs, Variables& variables) {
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
