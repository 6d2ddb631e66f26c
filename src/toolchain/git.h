// Asks git about a checkout, without ever writing to it.
#pragma once

#include "base/process.h"

namespace kw {

// Throws if git will not trust the checkout. The caller sees to it that git is installed.
ProcessResult run_git(const fs::path& folder, std::vector<std::string> arguments,
                      const File* input = nullptr);

// Without those that would point git at another checkout, as they do in a git hook.
Variables without_git_location(Variables variables);

}  // namespace kw
