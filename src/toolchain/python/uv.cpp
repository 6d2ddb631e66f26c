#include "toolchain/python/uv.h"

#include <algorithm>

#include "base/error.h"
#include "base/program.h"
#include "base/secrets.h"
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

Uv::Uv(fs::path program, Host host, const fs::path& download_dir, fs::path cache_dir,
       const Log& log)
    : program_(std::move(program)),
      host_(isolated_from_user_packages(std::move(host))),
      cache_dir_(std::move(cache_dir)),
      log_(log) {
  adopt_pip_settings(host_);
  if (!download_dir.empty()) host_.set("UV_CACHE_DIR", download_dir);
  // These would choose another torch, or another place to install into.
  for (const char* name :
       {"UV_TORCH_BACKEND", "UV_SYSTEM_PYTHON", "UV_PYTHON", "UV_MANAGED_PYTHON", "VIRTUAL_ENV"})
    host_.unset(name);
  // Else uv obeys the [tool.uv] of the folder that it runs in, with its indexes and overrides.
  host_.set("UV_PROJECT", "/");
  host_.set("UV_PYTHON_DOWNLOADS", "never");
  host_.set("NO_COLOR", "1");
}

void Uv::run(std::vector<std::string> command, const std::vector<std::string>& arguments,
             const Host& host) const {
  command.insert(command.begin(), program_);
  command.insert(command.end(), arguments.begin(), arguments.end());
  const ProcessResult result = log_.run({.argv = command, .variables = host});
  if (!result.ok()) {
    throw Error("uv failed", failure_in(result.out),
                "check the requirements, the network and the index settings");
  }
}

// Indexes go in variables: on a command line, other users could read their passwords.
Host Uv::host_with(const std::string& index, Others others) const {
  Host host = host_;
  if (index.empty()) return host;
  if (others == Others::none) {
    for (const char* name : index_variables) host.unset(name);
    host.set("UV_DEFAULT_INDEX", index);
  }
  host.set("UV_INDEX", std::string(trim(index + " " + host.get("UV_INDEX").value_or(""))));
  // By default uv would stop where that index answers 403 for a name that it lacks.
  if (!host.get("UV_INDEX_STRATEGY")) host.set("UV_INDEX_STRATEGY", "unsafe-first-match");
  return host;
}

std::string Uv::resolve(const std::string& requirement, const std::vector<std::string>& flags,
                        const std::string& index, Others others) const {
  const TempDir folder;
  write_file(folder.path() / "wanted.txt", requirement);
  std::vector<std::string> argv = {program_,
                                   "pip",
                                   "compile",
                                   "--quiet",
                                   "--no-header",
                                   "--only-binary=torch",
                                   folder.path() / "wanted.txt"};
  if (pip_forbids_indexes(host_) && index.empty()) argv.emplace_back("--no-index");
  argv.insert(argv.end(), flags.begin(), flags.end());
  const ProcessResult result = host_with(index, others).run({.argv = argv});
  if (!result.ok()) throw Error("uv failed", hide_secrets(failure_in(result.err)));
  return result.out;
}

void Uv::make_environment(const fs::path& interpreter, const fs::path& folder) const {
  run({"venv", "--no-project", "--python", interpreter}, {folder}, host_);
}

void Uv::install(const fs::path& environment, const std::vector<std::string>& arguments,
                 const std::string& index) const {
  std::vector<std::string> command = {"pip", "install", "--python", environment};
  if (pip_forbids_indexes(host_) && index.empty()) command.emplace_back("--no-index");
  const Host host = host_with(index, Others::too);
  const DownloadWatch watch(cache_dir_, program_, host);
  run(command, arguments, host);
}

void Uv::install_from(const fs::path& environment, const std::string& requirement,
                      const std::string& index) const {
  const Host host = host_with(index, Others::none);
  const DownloadWatch watch(cache_dir_, program_, host);
  run({"pip", "install", "--python", environment, "--no-deps"}, {requirement}, host);
}

void Uv::install_uncached(const fs::path& environment, const fs::path& wheel,
                          const fs::path& scratch) const {
  run({"pip", "install", "--python", environment, "--no-deps", "--no-index", "--cache-dir",
       scratch},
      {wheel}, host_);
}

void Uv::uninstall(const fs::path& environment, const std::vector<std::string>& names) const {
  if (!names.empty()) run({"pip", "uninstall", "--python", environment}, names, host_);
}

std::string Uv::version() const {
  const auto words = split_list(host_.answer_of({program_, "--version"}));
  return words.size() > 1 ? words[1] : "unknown";
}

std::string Uv::default_index() const {
  return host_.get("UV_DEFAULT_INDEX")
      .value_or(host_.get("UV_INDEX_URL").value_or("https://pypi.org/simple"));
}

std::string Uv::describe_indexes() const {
  std::string text;
  for (const char* name : index_variables)
    text += hide_credentials(host_.get(name).value_or("")) + "\n";
  return text;
}

}  // namespace kw
