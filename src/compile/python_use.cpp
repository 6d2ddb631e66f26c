#include "compile/python_use.h"

#include <string.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>
#include <vector>

#include "base/text.h"
#include "compile/line_markers.h"
#include "compile/path_view.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

using Lines = std::vector<std::string_view>;
using Names = std::unordered_set<std::string_view>;

template <typename Visit>
void for_each_name(const Lines& lines, Visit visit) {
  for (const std::string_view line : lines) {
    for (auto at = line.begin();
         (at = std::find_if(at, line.end(), is_name_letter)) != line.end();) {
      const std::string_view name(at, std::find_if_not(at, line.end(), is_name_letter));
      visit(name);
      at = name.end();
    }
  }
}

// Python's C API, and pybind11.
bool looks_like_python(std::string_view name) {
  // It stands in the message of every TORCH_CHECK.
  if (name == "PyTorch") return false;
  consume(name, "_");
  return name.starts_with("Py") || name.starts_with("PY") || name.starts_with("pybind11");
}

// Also torch's bindings, and the few types of Python's that have everyday names.
bool looks_like_bindings(std::string_view name) {
  return looks_like_python(name) || name.starts_with("THP") || contains(name, "ython") ||
         is_one_of(name, "py digit sdigit twodigits stwodigits");
}

bool is_projects_own(std::string_view path) {
  return !path.starts_with('/') ||
         starts_with_one_of(path, "/kernelwheel/source /kernelwheel/build /kernelwheel/temp");
}

bool may_be_bindings(std::string_view path) {
  return consume(path, stable_site_packages) && starts_with_one_of(path, "/torch/ /pybind11/");
}

// The lines that are not blank.
struct SortedLines {
  // Python's headers, and the system's that they brought in, which also differ by version.
  Lines of_python;
  std::map<std::string_view, Lines> of_other_files;
};

SortedLines sort_lines(std::string_view text) {
  SortedLines sorted;
  Lines* lines = &sorted.of_other_files[""];
  // How many includes deep we are in Python's headers.
  int depth = 0;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const std::string_view path = marked_path(line);
    if (path.empty()) {
      if (!trim(line).empty()) lines->push_back(line);
      continue;
    }
    // The flag after the path is 1 on entering a file, and 2 on coming back to one.
    const std::string_view flags(path.end(), line.end());
    const bool is_pythons = starts_with_folder(path, stable_python);
    if (flags.starts_with("\" 1") && (depth > 0 || is_pythons)) ++depth;
    if (flags.starts_with("\" 2") && depth > 0) --depth;
    const bool through_python = is_pythons || (depth > 0 && !is_projects_own(path));
    lines = through_python ? &sorted.of_python : &sorted.of_other_files[path];
  }
  return sorted;
}

}  // namespace

bool mentions_python(std::string_view object) {
  using namespace std::string_view_literals;
  // A string table may keep a name as the tail of a longer one, which these then also match.
  return std::ranges::any_of(
      std::initializer_list{"\0Py"sv, "\0_Py"sv, "pybind11"sv, "7_object"sv, stable_python},
      [&](std::string_view sign) {
        return memmem(object.data(), object.size(), sign.data(), sign.size()) != nullptr;
      });
}

std::optional<Digest> python_free_digest(std::string_view text) {
  const SortedLines sorted = sort_lines(text);
  Names of_python;
  for_each_name(sorted.of_python, [&](std::string_view name) { of_python.insert(name); });

  // A set, because gcc reads or skips a copy of a `#pragma once` file according to its time.
  std::set<Digest> rest;
  Names of_bindings = of_python;
  Names of_libraries;
  Names of_project;
  for (const auto& [path, lines] : sorted.of_other_files) {
    if (lines.empty()) continue;
    const bool of_torch = may_be_bindings(path);
    bool uses_python = false;
    for_each_name(lines, [&](std::string_view name) {
      // c10 declares PyObject itself, to keep pointers that it never follows.
      if (!looks_like_python(name) || (of_torch && name == "PyObject")) return;
      uses_python = uses_python || name == "pybind11" || of_python.contains(name);
    });
    if (uses_python && !of_torch) return std::nullopt;
    Names& others = is_projects_own(path) ? of_project : of_libraries;
    Names& names = uses_python ? of_bindings : others;
    for_each_name(lines, [&](std::string_view name) { names.insert(name); });
    if (uses_python) continue;
    Sha256 file;
    file.field(is_projects_own(path) ? path : "");
    for (const std::string_view line : lines) file.field(line);
    rest.insert(file.digest());
  }

  const bool uses_bindings = std::ranges::any_of(of_project, [&](std::string_view name) {
    const bool is_number = name.front() >= '0' && name.front() <= '9';
    return looks_like_bindings(name) ||
           (!is_number && of_bindings.contains(name) && !of_libraries.contains(name));
  });
  if (uses_bindings) return std::nullopt;
  Sha256 all;
  for (const Digest& file : rest) all.field(file.hex());
  return all.digest();
}

}  // namespace kw::cc
