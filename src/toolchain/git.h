// Asks git about a checkout, without ever writing to it.
#pragma once

#include "base/process.h"

namespace kw {

// Throws if git will not trust the checkout. The caller sees to it that git is installed.
ProcessResult run_git(const fs::path& folder, std::vector<std::string> arguments,
                      const File* input = nullptr);

// These would point git at another checkout, as they do in a git hook.
constexpr const char* git_location_variables[] = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
                                                  "GIT_COMMON_DIR"};

}  // namespace kw
