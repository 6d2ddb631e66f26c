#include "compile/python_use.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>
#include <vector>

#include "base/text.h"
#include "compile/device_reach.h"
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

// The common ones. In a small unit, Python's headers may be the only others to have them.
bool is_keyword(std::string_view name) {
  return is_one_of(name,
                   "auto bool break case char class const continue default do double else enum "
                   "extern false float for goto if inline int long namespace nullptr return short "
                   "signed sizeof static struct switch template true typedef typename union "
                   "unsigned using void volatile while");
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
  // The project's lines once more, in their order.
  Lines of_project;
};

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

SortedLines sort_lines(std::string_view text) {
  SortedLines sorted;
  Lines* lines = &sorted.of_other_files[""];
  bool in_project = true;
  // How many includes deep we are in Python's headers.
  int depth = 0;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    const std::string_view path = marked_path(line);
    if (path.empty()) {
      // clang puts the passes of a HIP unit in one file, with these between them.
      if (trim(line).empty() || line.starts_with("// __CLANG_OFFLOAD_BUNDLE__")) continue;
      lines->push_back(line);
      if (in_project) sorted.of_project.push_back(line);
      continue;
    }
    // The flag after the path is 1 on entering a file, and 2 on coming back to one.
    const std::string_view flags(path.end(), line.end());
    const bool is_pythons = starts_with_folder(path, stable_python);
    if (flags.starts_with("\" 1") && (depth > 0 || is_pythons)) ++depth;
    if (flags.starts_with("\" 2") && depth > 0) --depth;
    in_project = is_projects_own(path);
    const bool through_python = is_pythons || (depth > 0 && !in_project);
    lines = through_python ? &sorted.of_python : &sorted.of_other_files[path];
  }
  return sorted;
}

Names names_in(const Lines& lines) {
  Names names;
  for_each_name(lines, [&](std::string_view name) { names.insert(name); });
  return names;
}

bool names_python(std::string_view path, const Lines& lines, const Names& of_python) {
  // c10 itself declares PyObject, to keep pointers that it never follows, and a friend in pybind11.
  const bool of_torch = may_be_bindings(path);
  const bool of_c10 = of_torch && contains(path, "/include/c10/");
  bool found = false;
  for_each_name(lines, [&](std::string_view name) {
    if (!looks_like_python(name) || (of_torch && name == "PyObject")) return;
    found = found || (name == "pybind11" ? !of_c10 : of_python.contains(name));
  });
  return found;
}

Digest digest_of(std::string_view path, const Lines& lines) {
  Sha256 hash;
  hash.field(path);
  for (const std::string_view line : lines) hash.field(line);
  return hash.digest();
}

// What a unit is made of, by where it comes from.
struct Origins {
  Names of_bindings;
  Names of_libraries;
  // A set, because gcc reads or skips a copy of a `#pragma once` file according to its time.
  std::set<Digest> libraries;
  // The first library file that uses Python, and the first that has a kernel.
  std::string_view using_python;
  std::string_view with_kernel;

  explicit Origins(const SortedLines& sorted) {
    const Names of_python = names_in(sorted.of_python);
    of_bindings = of_python;
    for (const auto& [path, lines] : sorted.of_other_files) {
      if (lines.empty() || is_projects_own(path)) continue;
      const bool uses_python = names_python(path, lines, of_python);
      if (uses_python && !may_be_bindings(path) && using_python.empty()) using_python = path;
      const auto has_kernel = [](std::string_view line) { return contains(line, "((global))"); };
      if (with_kernel.empty() && std::ranges::any_of(lines, has_kernel)) with_kernel = path;
      Names& names = uses_python ? of_bindings : of_libraries;
      for_each_name(lines, [&](std::string_view name) { names.insert(name); });
      if (!uses_python) libraries.insert(digest_of("", lines));
    }
  }

  bool is_of_bindings(std::string_view name) const {
    if (!is_name_letter(name.front()) || (name.front() >= '0' && name.front() <= '9')) return false;
    return looks_like_bindings(name) ||
           (of_bindings.contains(name) && !of_libraries.contains(name) && !is_keyword(name));
  }

  Digest with_libraries(const Digest& project) const {
    Sha256 all;
    all.field(project.hex());
    for (const Digest& file : libraries) all.field(file.hex());
    return all.digest();
  }
};

Verdict judge_device_code(const std::string& project, const Origins& origins) {
  if (!origins.with_kernel.empty()) {
    return {.obstacle =
                format("code that uses Python may launch the kernels of {}", origins.with_kernel)};
  }
  Verdict verdict = judge_device_reach(
      project, [&](std::string_view name) { return origins.is_of_bindings(name); });
  if (verdict.digest) verdict.digest = origins.with_libraries(*verdict.digest);
  return verdict;
}

}  // namespace

PythonUse judge_python_use(std::string_view text) {
  const SortedLines sorted = sort_lines(text);
  const Origins origins(sorted);
  if (!origins.using_python.empty()) {
    const Verdict verdict{.obstacle = format("{} uses Python", origins.using_python)};
    return {verdict, verdict};
  }
  std::string_view used;
  for_each_name(sorted.of_project, [&](std::string_view name) {
    // One that is plainly Python's makes the better reason.
    const bool is_better = used.empty() || (looks_like_python(name) && !looks_like_python(used));
    if (is_better && origins.is_of_bindings(name)) used = name;
  });
  if (used.empty()) {
    const Verdict verdict{.digest = origins.with_libraries(digest_of("", sorted.of_project))};
    return {verdict, verdict};
  }
  return {.object = {.obstacle = format("it names {}, which may be Python's", used)},
          .device_code = judge_device_code(join(sorted.of_project, "\n"), origins)};
}

std::string without_bindings(std::string_view text) {
  const SortedLines sorted = sort_lines(text);
  const Names of_python = names_in(sorted.of_python);
  Names bindings;
  for (const auto& [path, lines] : sorted.of_other_files) {
    if (may_be_bindings(path) && names_python(path, lines, of_python)) bindings.insert(path);
  }
  std::string rest;
  rest.reserve(text.size());
  for (bool dropping = false; !text.empty();) {
    const std::string_view line = take_line(text);
    const std::string_view path = marked_path(line);
    if (!path.empty())
      dropping = starts_with_folder(path, stable_python) || bindings.contains(path);
    if (!dropping || !path.empty()) rest.append(line).push_back('\n');
  }
  return rest;
}

}  // namespace kw::cc
