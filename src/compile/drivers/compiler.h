// Which real compiler a name stands for, behind our shims and other launchers.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"

namespace kw::cc {

class Driver;

struct Compiler {
  // Links are kept, because a driver chooses its language by the name that it is called by.
  fs::path path;
  const Driver* driver = nullptr;
};

// Names such as cc, g++-13 and x86_64-linux-gnu-gcc.
bool is_host_compiler_name(std::string_view name);
// ccache or sccache, also when a link gives it a compiler's name.
bool is_other_launcher(const fs::path& program);
// A script can do anything, so what it makes cannot be cached.
bool is_script(const fs::path& program);

// Beside each shim lies this link, whose text is the path of the real compiler.
fs::path shim_target_link(const fs::path& shim);
// The real compiler if `program` is a shim; else `program`.
fs::path behind_shim(const fs::path& program);

// As a shell would find `name`, but passing over other launchers, and following shims and
// scripts that only hand on their arguments.
std::optional<fs::path> find_real_program(const std::string& name, const std::string& search_path);
Compiler find_compiler(const std::string& name, const std::string& search_path);

}  // namespace kw::cc
