#include "compile/drivers/hipcc.h"

#include <algorithm>

#include "base/process.h"
#include "base/text.h"
#include "compile/drivers/compiler.h"
#include "compile/words.h"

namespace kw::cc {

std::vector<std::string> command_behind_hipcc(std::vector<std::string> command,
                                              Variables variables) {
  // With HIP_PLATFORM=nvidia it would start nvcc, which has no dry run by this name.
  if (std::ranges::count(command, "-c") == 0 || std::ranges::count(command, "-###") > 0 ||
      variables.get("HIPCC_VERBOSE") || variables.get("HIP_PLATFORM").value_or("amd") != "amd") {
    return {};
  }
  command.insert(command.begin() + 1, "-###");
  variables.set("HIPCC_VERBOSE", "1");
  const ProcessResult result = run_process({.argv = command, .variables = variables});
  const std::vector<std::string> lines = split_lines(result.out);
  std::string_view line = lines.size() == 1 ? std::string_view(lines[0]) : "";
  if (!result.ok() || !consume(line, "hipcc-cmd: ")) return {};
  std::vector<std::string> words =
      split_shell_command(replace_all(line, " -###", " ")).value_or(std::vector<std::string>());
  std::erase(words, "-###");
  const bool is_clang = !words.empty() && is_executable(words[0]) &&
                        find_compiler(words[0], "").family == CompilerFamily::clang;
  return is_clang ? words : std::vector<std::string>();
}

}  // namespace kw::cc
