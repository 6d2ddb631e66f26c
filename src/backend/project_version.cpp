#include "backend/project_version.h"

#include "base/process.h"
#include "base/terminal.h"
#include "base/text.h"
#include "format/wheel/metadata_file.h"
#include "toolchain/git.h"

namespace kw {
namespace {

// Empty if it fails.
std::string git_output(const BackendJob& job, std::vector<std::string> arguments) {
  if (!find_program("git")) return {};
  const ProcessResult result = run_git(job.project, std::move(arguments));
  return result.ok() ? result.out : "";
}

// An sdist may be unpacked inside some other project's checkout.
bool is_checkout(const BackendJob& job) {
  return !git_output(job, {"ls-files", "--", "pyproject.toml"}).empty();
}

}  // namespace

Version project_version(const BackendJob& job, const Version& declared) {
  if (!job.config.settings().backend.git_sha || job.host.get("BUILD_WITHOUT_SHA")) return declared;
  const std::string prefix = format("{}{}git", declared, declared.local().empty() ? "+" : ".");
  const MetadataFile sdist(try_read_file(job.project / "PKG-INFO").value_or(""));
  const auto released = Version::try_parse(sdist.first("Version").value_or(""));
  if (released && (released == declared || released->str().starts_with(prefix))) return *released;
  const std::string sha = is_checkout(job) ? git_output(job, {"rev-parse", "HEAD"}) : "";
  if (!sha.empty()) return Version::parse(prefix + sha.substr(0, 7));
  print_warning("the version has no +git<sha>: the project is neither a git commit nor an sdist");
  return declared;
}

std::string version_in_file(std::string_view text) {
  consume(text, "\xEF\xBB\xBF");
  for (const std::string& line : split_lines(text)) {
    const std::vector<std::string> pieces = split_any(line, "\"'");
    if (pieces.size() < 2 || !trim(pieces[0]).ends_with('=')) continue;
    const std::string name = line.substr(0, line.find_first_of(" \t:="));
    if (name == "__version__" || name == "VERSION") return pieces[1];
  }
  return std::string(trim(text));
}

std::optional<std::vector<fs::path>> tracked_files(const BackendJob& job) {
  if (!is_checkout(job)) return std::nullopt;
  std::vector<fs::path> files;
  for (const std::string& name :
       split(git_output(job, {"ls-files", "--recurse-submodules", "-z"}), '\0')) {
    if (is_file(job.project / name)) files.emplace_back(name);
  }
  return files;
}

}  // namespace kw
