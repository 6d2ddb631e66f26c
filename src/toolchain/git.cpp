#include "toolchain/git.h"

#include "base/error.h"
#include "base/text.h"

namespace kw {

ProcessResult run_git(const fs::path& folder, std::vector<std::string> arguments,
                      const File* input) {
  arguments.insert(arguments.begin(),
                   {"git", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"});
  Process git{.argv = arguments,
              .changes = {{"GIT_OPTIONAL_LOCKS", "0"}, {"LC_ALL", "C"}},
              .cwd = folder,
              .input = input};
  for (const char* name : git_location_variables) git.changes[name] = std::nullopt;
  ProcessResult result = run_process(git);
  if (contains(result.err, "dubious ownership")) {
    throw Error(format("git will not read {}", folder), "the checkout belongs to another user",
                "if you trust it, add it to git's safe.directory setting");
  }
  return result;
}

}  // namespace kw
