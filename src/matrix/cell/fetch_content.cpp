#include "matrix/cell/fetch_content.h"

#include <algorithm>

#include "base/embedded.h"
#include "base/text.h"
#include "matrix/source/source_pack.h"

namespace kw {
namespace {

std::string in_capitals(std::string name) {
  for (char& c : name) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return name;
}

// It yields to a -D of the project's or the user's, before it or after.
std::string cache_entry(const std::string& name, const std::string& value) {
  return format("set({} [=====[{}]=====] CACHE STRING \"\")\n", name, value);
}

// Only a call that configures takes -C.
std::string cmake_shim(const fs::path& cmake, const fs::path& initial_cache) {
  return format(
      "#!/bin/sh\n[ $# = 0 ] && exec {0}\nfor word; do case $word in\n"
      "  -E | -P* | --build | --install | --open | --workflow | --find-package | --version* | "
      "--help* |"
      " --system-information) exec {0} \"$@\" ;;\nesac; done\nexec {0} -C {1} \"$@\"\n",
      shell_quote(cmake.native()), shell_quote(initial_cache.native()));
}

}  // namespace

FetchContent::FetchContent(const Settings& settings, const Snapshot& source, fs::path folder,
                           fs::path trees)
    : settings_(settings), source_(source), folder_(std::move(folder)), trees_(std::move(trees)) {}

std::string FetchContent::initial_cache() const {
  std::string text = cache_entry("CMAKE_PROJECT_INCLUDE_BEFORE", folder_ / "hook.cmake") +
                     cache_entry("KERNELWHEEL_FETCHED", fetched_folder(settings_.cache_folder())) +
                     "unset(KERNELWHEEL_RUN CACHE)\n" +
                     cache_entry("KERNELWHEEL_RUN", sha256(source_.folder.native()).hex());
  for (const auto& [name, tree] : settings_.toolchains.fetch_content)
    text += cache_entry("FETCHCONTENT_SOURCE_DIR_" + in_capitals(name), trees_ / name);
  return text;
}

void FetchContent::hook_into(const std::string& backend,
                             const std::map<std::string, std::string>& more_entries,
                             Variables& variables) const {
  for (const auto& [name, tree] : settings_.toolchains.fetch_content)
    unpack(source_.local_tree(name), trees_ / name);
  write_file(folder_ / "hook.cmake", embedded_file("src/matrix/cell/fetch_content.cmake"));
  const fs::path cache = folder_ / "initial.cmake";
  std::string entries = initial_cache();
  for (const auto& [name, value] : more_entries) entries += cache_entry(name, value);
  write_file(cache, entries);
  if (const auto cmake = find_program("cmake", variables.get("PATH"))) {
    write_file(folder_ / "bin/cmake", cmake_shim(*cmake, cache), 0777);
    variables.prepend("PATH", folder_ / "bin");
  }
  // It takes its CMake from a package, not from PATH.
  if (backend.starts_with("scikit_build_core")) {
    variables.set("CMAKE_ARGS", format("{} {}", shell_quote("-C" + cache.native()),
                                       variables.get("CMAKE_ARGS").value_or("")));
  }
}

std::vector<std::string> FetchContent::warnings() const {
  std::vector<std::string> warnings;
  for (const std::string& name : split_lines(try_read_file(folder_ / "stale").value_or("")))
    warnings.push_back(format("FetchContent's {} may be stale: its server did not answer", name));
  const std::vector<std::string> asked = split_lines(try_read_file(folder_ / "asked").value_or(""));
  for (const auto& [name, tree] : settings_.toolchains.fetch_content) {
    if (std::ranges::count(asked, name) > 0) continue;
    warnings.push_back(format("fetch-content names {}, but CMake was seen to ask for {}", name,
                              asked.empty() ? "nothing" : join(asked, ", ")));
  }
  return warnings;
}

fs::path fetched_folder(const fs::path& cache_dir) {
  return cache_dir / "fetched-1";
}

}  // namespace kw
