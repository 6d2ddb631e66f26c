// The stable names, such as /kernelwheel/source, of the folders that differ from cell to cell.
// Keys, stored entries and the objects themselves use only these.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/sha256.h"
#include "compile/drivers/invocation.h"
#include "compile/request/settings.h"

namespace kw::cc {

constexpr std::string_view stable_source = "/kernelwheel/source";
constexpr std::string_view stable_build = "/kernelwheel/build";
constexpr std::string_view stable_temp = "/kernelwheel/temp";
constexpr std::string_view stable_python = "/kernelwheel/python";
constexpr std::string_view stable_site_packages = "/kernelwheel/site-packages";
constexpr std::string_view stable_toolkit = "/kernelwheel/toolkit";
constexpr std::string_view stable_launcher = "/kernelwheel/launcher";
// Where the intermediate files of nvcc's steps appear to lie.
constexpr std::string_view stable_steps = "/kernelwheel/steps";

// Whether `path` is `folder`, or continues it after a slash. `..` is not resolved, because the
// compiler does not resolve it either.
bool starts_with_folder(std::string_view path, std::string_view folder);
// Whether a stable path is of the project's source, or of something that its build has made.
bool is_projects(std::string_view path);

class PathView {
 public:
  struct Root {
    std::string local;
    std::string stable;
  };

  // Renames nothing.
  PathView() = default;
  // Also names the build folder that `cwd` is in, and the random folders in the cell's TMPDIR.
  PathView(const CellFolders& cell, const fs::path& cwd, const Invocation& invocation);

  std::string stable(std::string_view path) const;
  std::string local(std::string_view path) const;
  // For diagnostics, which hold paths anywhere.
  std::string stable_text(std::string_view text) const;
  std::string local_text(std::string_view text) const;

  bool renames() const { return !roots_.empty(); }
  // Whether one of this cell's own folders shows in `bytes`.
  bool leaks_into(std::string_view bytes) const;
  // Stands for this cell's folders, in an entry that is right for no others.
  Digest binding() const;
  const std::vector<Root>& roots() const { return roots_; }
  // The innermost one that a local path lies in, or null.
  const Root* root_of(std::string_view path) const { return find(path, &Root::local); }

 private:
  using Side = std::string Root::*;

  void add(const fs::path& folder, std::string_view name);
  const Root* find(std::string_view path, Side side) const;
  std::string rename(std::string_view path, Side from, Side to) const;
  std::string rename_in_text(std::string_view text, Side from, Side to) const;

  std::vector<Root> roots_;
};

}  // namespace kw::cc
