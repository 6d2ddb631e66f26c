#include "toolchain/python/uv.h"

#include <algorithm>

#include "base/error.h"
#include "base/program.h"
#include "base/text.h"
#include "base/url.h"
#include "toolchain/python/downloads.h"
#include "toolchain/python/interpreter.h"
#include "toolchain/python/pip_settings.h"

namespace kw {
namespace {

constexpr const char* index_variables[] = {"UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX",
                                           "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"};

// uv's own account of a failure, without the progress lines before it.
std::string failure_in(const std::string& output) {
  std::vector<std::string> lines = split_lines(trim(output));
  const auto first = std::ranges::find_if(lines, [](const std::string& line) {
    return line.starts_with("error:") || contains(line, "×");
  });
  if (first != lines.end()) lines.erase(lines.begin(), first);
  lines.resize(std::min<std::size_t>(lines.size(), 12));
  return join(lines, "\n");
}

}  // namespace

fs::path find_uv(const Variables& variables) {
  const std::string folders =
      variables.get("PATH").value_or("") + ":" + own_executable().parent_path().native();
  if (const auto program = find_program("uv", folders)) return *program;
  throw Error("uv is not installed", "kernelwheel makes each cell's environment with it",
              "run `pip install uv`, or build in an existing environment with --env PYTHON");
}

Uv::Uv(fs::path program, Variables variables, const fs::path& download_dir, fs::path cache_dir,
       const Log& log)
    : program_(std::move(program)),
      variables_(isolated_from_user_packages(std::move(variables))),
      cache_dir_(std::move(cache_dir)),
      log_(log) {
  adopt_pip_settings(variables_);
  if (!download_dir.empty()) variables_.set("UV_CACHE_DIR", download_dir);
  // These would choose another torch, or another place to install into.
  for (const char* name :
       {"UV_TORCH_BACKEND", "UV_SYSTEM_PYTHON", "UV_PYTHON", "UV_MANAGED_PYTHON", "VIRTUAL_ENV"})
    variables_.unset(name);
  variables_.set("UV_PYTHON_DOWNLOADS", "never");
  variables_.set("NO_COLOR", "1");
}

void Uv::run(std::vector<std::string> command, const std::vector<std::string>& arguments,
             const Variables& variables) const {
  command.insert(command.begin(), program_);
  command.insert(command.end(), arguments.begin(), arguments.end());
  const ProcessResult result = log_.run({.argv = command, .variables = variables});
  if (!result.ok()) {
    throw Error("uv failed", failure_in(result.out),
                "check the requirements, the network and the index settings");
  }
}

void Uv::make_environment(const fs::path& interpreter, const fs::path& folder) const {
  run({"venv", "--no-project", "--python", interpreter}, {folder}, variables_);
}

void Uv::install(const fs::path& environment, const std::vector<std::string>& arguments,
                 const std::string& index) const {
  std::vector<std::string> command = {"pip", "install", "--python", environment};
  if (pip_forbids_indexes(variables_) && index.empty()) command.emplace_back("--no-index");
  // Indexes go in variables: on a command line, other users could read their passwords.
  Variables variables = variables_;
  if (!index.empty())
    variables.set("UV_INDEX",
                  std::string(trim(index + " " + variables.get("UV_INDEX").value_or(""))));
  const DownloadWatch watch(cache_dir_, program_, variables);
  run(command, arguments, variables);
}

void Uv::install_from(const fs::path& environment, const std::string& requirement,
                      const std::string& index) const {
  Variables variables = variables_;
  for (const char* name : index_variables) variables.unset(name);
  variables.set("UV_INDEX", index);
  variables.set("UV_DEFAULT_INDEX", index);
  const DownloadWatch watch(cache_dir_, program_, variables);
  run({"pip", "install", "--python", environment, "--no-deps"}, {requirement}, variables);
}

void Uv::install_uncached(const fs::path& environment, const fs::path& wheel,
                          const fs::path& scratch) const {
  run({"pip", "install", "--python", environment, "--no-deps", "--no-index", "--cache-dir",
       scratch},
      {wheel}, variables_);
}

void Uv::uninstall(const fs::path& environment, const std::vector<std::string>& names) const {
  if (!names.empty()) run({"pip", "uninstall", "--python", environment}, names, variables_);
}

std::string Uv::version() const {
  const auto words = split_list(
      run_process({.argv = {program_, "--version"}, .variables = variables_, .timeout = 60}).out);
  return words.size() > 1 ? words[1] : "unknown";
}

std::string Uv::default_index() const {
  return variables_.get("UV_DEFAULT_INDEX")
      .value_or(variables_.get("UV_INDEX_URL").value_or("https://pypi.org/simple"));
}

std::string Uv::describe_indexes() const {
  std::string text;
  for (const char* name : index_variables)
    text += hide_credentials(variables_.get(name).value_or("")) + "\n";
  return text;
}

}  // namespace kw
