#include "compile/inject/hiding.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/links.h"
#include "base/text.h"
#include "compile/drivers/compiler.h"

namespace kw::cc {

namespace {

constexpr const char* original_link = ".kernelwheel-original";

void copy_without(const std::vector<std::string>& programs, const fs::path& original,
                  const fs::path& copy) {
  make_link(original, copy / original_link);
  // A link would lead its Python out of the environment, and a script may look beside itself.
  const bool is_environment = is_file(original.parent_path() / "pyvenv.cfg");
  for (const fs::path& program : list_folder(original)) {
    if (std::ranges::count(programs, program.filename().native()) > 0) continue;
    const fs::path stand_in = copy / program.filename();
    // Such as gettext.sh, which git's scripts read with `.`.
    const bool is_sourced = program.extension() == ".sh";
    if (is_executable(program) && access(program.c_str(), R_OK) == 0 && !is_sourced &&
        (is_environment || is_script(program))) {
      File::open(stand_in, O_WRONLY | O_CREAT, 0777)
          .write(format("#!/bin/sh\nexec {} \"$@\"\n", shell_quote(program.native())));
    } else {
      fs::create_symlink(program, stand_in);
    }
  }
}

}  // namespace

std::string path_without(const std::vector<std::string>& programs, const std::string& search_path,
                         const fs::path& folder) {
  std::map<fs::path, fs::path> copies;
  std::vector<std::string> entries = split(search_path, ':');
  for (std::string& entry : entries) {
    const auto has = [&](const std::string& program) {
      return is_executable(fs::path(entry) / program);
    };
    if (!entry.starts_with('/') || std::ranges::none_of(programs, has)) continue;
    const auto [copy, is_new] =
        copies.try_emplace(fs::canonical(entry), folder / std::to_string(copies.size()));
    if (is_new) copy_without(programs, absolute_path(entry), copy->second);
    entry = copy->second;
  }
  return join(entries, ":");
}

fs::path folder_behind(const fs::path& copy) {
  std::error_code none;
  return fs::read_symlink(copy / original_link, none);
}

}  // namespace kw::cc
