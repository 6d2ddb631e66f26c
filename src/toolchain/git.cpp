#include "toolchain/git.h"

#include "base/error.h"
#include "base/text.h"

namespace kw {

ProcessResult run_git(const fs::path& folder, std::vector<std::string> arguments,
                      const File* input) {
  Variables variables = without_git_location(Variables::inherited());
  variables.set("GIT_OPTIONAL_LOCKS", "0");
  variables.set("LC_ALL", "C");
  arguments.insert(arguments.begin(), {"git", "-c", "core.fsmonitor=false"});
  ProcessResult result =
      run_process({.argv = arguments, .variables = variables, .cwd = folder, .input = input});
  if (contains(result.err, "dubious ownership")) {
    throw Error(format("git will not read {}", folder), "the checkout belongs to another user",
                "if you trust it, add it to git's safe.directory setting");
  }
  return result;
}

Variables without_git_location(Variables variables) {
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"})
    variables.unset(name);
  return variables;
}

}  // namespace kw
