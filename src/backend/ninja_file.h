// Build steps as build.ninja and as compile_commands.json.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace kw {

// Paths are absolute, or relative to the build folder.
struct BuildStep {
  enum class Kind {
    // Runs behind the launcher, and writes OUTPUT.d.
    compile,
    // Writes only OUTPUT.d, so the output is a stamp.
    scan,
    link,
  };

  Kind kind;
  std::string description;
  fs::path output;
  // A compile's source is the first.
  std::vector<fs::path> inputs;
  std::vector<std::string> command;
};

std::string ninja_text(const std::vector<BuildStep>& steps,
                       const std::vector<std::string>& launcher);
std::string compile_commands_text(const std::vector<BuildStep>& steps, const fs::path& folder);

}  // namespace kw
