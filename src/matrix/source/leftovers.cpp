#include "matrix/source/leftovers.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "format/elf/elf_symbols.h"
#include "matrix/record/build_record.h"

namespace kw {
namespace {

bool is_named(const fs::path& path, const std::vector<std::string>& globs) {
  return matches_any(globs, path.filename());
}

bool holds_only(const fs::path& folder, bool (*is_leftover)(const fs::path&)) {
  const std::vector<fs::path> entries = list_folder(folder);
  return !entries.empty() && std::ranges::all_of(entries, is_leftover);
}

bool is_cell_output(const fs::path& folder) {
  return is_named(folder, {"cp3*-*-*"}) && is_file(folder / log_name);
}

// setuptools packs all that it finds in build/lib, however it got there.
bool is_build_output(const fs::path& folder) {
  if (is_file(folder / "CMakeLists.txt")) return false;  // Sources that were configured in place.
  return is_file(folder / "CMakeCache.txt") || is_folder(folder / "meson-private") ||
         (folder.parent_path().filename() == "build" &&
          is_named(folder, {"lib.*-*", "temp.*-*", "bdist.*-*", "scripts-3*"}));
}

bool is_python_extension(const fs::path& file) {
  try {
    const FileSource source(file);
    if (!identify_elf(source)) return false;
    bool found = false;
    for_each_dynamic_symbol(source, read_elf(source), [&](const ElfSymbol& symbol) {
      found |= symbol.defined && symbol.name.starts_with("PyInit_");
    });
    return found;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool is_leftover_folder(const fs::path& folder, bool tracked) {
  if (is_named(folder, {"__pycache__"}) || is_cell_output(folder)) return true;
  if (folder.parent_path().filename() == "build" && is_build_output(folder)) return true;
  if (tracked) return false;
  if (is_build_output(folder) || is_file(folder / "pyvenv.cfg") ||
      is_folder(folder / "conda-meta") || is_file(folder / "CACHEDIR.TAG") ||
      holds_only(folder, is_cell_output) ||
      is_named(folder, {".eggs", ".tox", ".nox", "_skbuild", ".idea", ".vscode"})) {
    return true;
  }
  const fs::path parent = folder.parent_path();
  if (folder.extension() == ".egg-info") {
    // In an sdist, its file list stands in for git's.
    return !is_file(parent / "PKG-INFO") && !is_file(parent.parent_path() / "PKG-INFO");
  }
  const auto is_project = [](const fs::path& path) {
    return is_file(path / "pyproject.toml") || is_file(path / "setup.py");
  };
  if (parent.filename() == "build" && folder.filename() == "lib")
    return is_project(parent.parent_path());
  return is_named(folder, {"dist", "wheelhouse"}) && is_project(parent);
}

bool is_leftover_file(const fs::path& file, bool tracked) {
  if (is_named(file, {"*.cpython-*.so"})) return true;
  if (tracked) return false;
  return is_named(file, {"*.pyc", "*.abi3.so", "CMakeCache.txt", ".ninja_deps", ".ninja_log",
                         ".*.sw?"}) ||
         (file.extension() == ".so" && is_python_extension(file));
}

}  // namespace kw
