#include "matrix/cell/failure_hint.h"

#include "base/text.h"

namespace kw {
namespace {

// As gcc and clang tell of it.
std::string missing_header(const std::string& error) {
  for (const std::string& line : split_lines(error)) {
    const std::string_view mark = "fatal error: ";
    const std::size_t at = line.find(mark);
    if (at == std::string::npos || line.starts_with("cc1") ||
        !matches_any({"*: No such file*", "*' file not found*"}, line))
      continue;
    return split_any(line.substr(at + mark.size()), ":'").at(0);
  }
  return {};
}

bool lacks_submodule(fs::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    for (const std::string& line :
         split_lines(try_read_file(folder / ".gitmodules").value_or(""))) {
      const std::vector<std::string> words = split_any(line, " \t=");
      if (words.size() == 2 && words[0] == "path" && list_folder(folder / words[1]).empty())
        return true;
    }
    if (fs::exists(folder / ".git")) break;
  }
  return false;
}

std::string hint_for_file(const fs::path& project) {
  if (is_file(project / "PKG-INFO"))
    return "some sdists lack files that their build needs; try the project's repository";
  return lacks_submodule(project)
             ? "if the file is a submodule's, run `git submodule update --init --recursive`"
             : "if the file lies above the project, set source-root";
}

std::string hint_for_header(const std::string& header, const fs::path& project,
                            const fs::path& toolkit) {
  if (header.starts_with("..") || header.starts_with('/')) return hint_for_file(project);
  for (const char* folder : {"include", "include/cccl"}) {
    if (toolkit.empty() || !is_file(toolkit / folder / header)) continue;
    return format("the toolkit has it: set environment = {{ CPATH = \"{{toolkit-dir}}/{}\" }}",
                  folder);
  }
  return "if it is a library's header, add that package of conda-forge to native-requires; " +
         hint_for_file(project);
}

}  // namespace

std::string hint_for_failure(const std::string& error, const fs::path& project,
                             const fs::path& toolkit) {
  if (contains(error, "Python.h")) return "install this Python's headers (its -dev package)";
  if (contains(error, "No module named"))
    return "add the package to build-requires; with --env, install it there";
  if (contains(error, "urlopen"))
    return "the build tried a download; many projects have a variable that forces a real build";
  if (contains(error, "FetchContent cannot download"))
    return "check the network, or set github-mirror; fetch-content names a local tree instead";
  if (const std::string header = missing_header(error); !header.empty())
    return hint_for_header(header, project, toolkit);
  if (matches_any({"*cannot find -l*", "*Could NOT find*", "*FindPkgConfig.cmake*",
                   "*library not found*", "*package configuration file*"},
                  error))
    return "if it is a system library, add its package of conda-forge to native-requires";
  const bool lacks_file =
      matches_any({"*No such file*", "*not exist*", "*missing and no known rule*",
                   "*does not contain a CMakeLists.txt*"},
                  error);
  return lacks_file ? hint_for_file(project) : "";
}

}  // namespace kw
