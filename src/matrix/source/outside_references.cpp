#include "matrix/source/outside_references.h"

#include <algorithm>

#include "base/text.h"

namespace kw {
namespace {

bool is_any_of(const fs::path& name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name.native()) > 0;
}

// Python scripts climb without "../", and then name what they want in a string of its own.
bool climbs(const std::string& script) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"'..'", "\"..\"", ".parent.parent", ".parents[",
                                              "pardir", "dirname(os.path.dirname"},
      [&](std::string_view cue) { return contains(script, cue); });
}

}  // namespace

std::vector<fs::path> outside_references(const fs::path& file, const fs::path& project) {
  const bool is_python = file.extension() == ".py" && file.parent_path() == project;
  const bool is_script = is_python || is_any_of(file.extension(), {".cmake", ".mk"}) ||
                         is_any_of(file.filename(), {"pyproject.toml", "setup.cfg",
                                                     "CMakeLists.txt", "meson.build", "Makefile"});
  if (!is_script && !is_any_of(file.extension(), {".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".h",
                                                  ".hpp", ".cuh", ".inl"}))
    return {};

  const std::string text = read_file(file);
  std::vector<std::string> names;
  for (const std::string& word : split_any(text, " \t\r\n\"'()<>,;:=")) {
    // What comes before it is a variable for the script's folder, a flag, or nothing.
    if (const std::size_t at = word.find("../"); at != std::string::npos)
      names.push_back(word.substr(at));
  }
  if (is_python && climbs(text)) {
    for (const std::string& piece : split_any(text, "\"'")) names.push_back("../" + piece);
  }

  std::vector<fs::path> found;
  for (const std::string& name : names) {
    // Of "../kernels/*.cu" or "../kernels/${name}.cu", the folder is wanted.
    const std::size_t pattern = name.find_first_of("*${");
    const fs::path path = absolute_path(
        file.parent_path() /
        name.substr(0, pattern == std::string::npos ? pattern : name.rfind('/', pattern)));
    if (is_within(path, project) || is_within(project, path) ||
        path.parent_path() == path.root_path())
      continue;
    if (is_file(path) || is_folder(path)) found.push_back(path);
  }
  return found;
}

}  // namespace kw
