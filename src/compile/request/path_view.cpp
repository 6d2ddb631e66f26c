#include "compile/request/path_view.h"

#include <string.h>

#include <algorithm>

#include "base/text.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

// The folder right below `parent` on the way to `path`.
fs::path child_towards(std::string_view parent, std::string_view path) {
  return path.substr(0, path.find('/', parent.size() + 1));
}

// Backends name their build folder after the Python, or at random. Empty if there is none.
fs::path build_folder(const fs::path& root, const fs::path& cwd, const fs::path& source) {
  fs::path outermost;
  for (fs::path folder = cwd; folder != root; folder = folder.parent_path()) {
    if (is_file(folder / "CMakeCache.txt") || is_file(folder / "build.ninja")) outermost = folder;
  }
  const bool elsewhere = cwd != root && source.is_absolute() && !is_within(source, cwd);
  return outermost.empty() && elsewhere ? cwd : outermost;
}

}  // namespace

bool starts_with_folder(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

bool is_projects(std::string_view path) {
  return !path.starts_with('/') || starts_with_folder(path, stable_source) ||
         starts_with_folder(path, stable_build) || path.starts_with(stable_temp);
}

PathView::PathView(const CellFolders& cell, const fs::path& cwd, const Invocation& invocation) {
  add(cell.source, stable_source);
  add(cell.temp, stable_temp);
  add(cell.python_include, stable_python);
  add(cell.site_packages, stable_site_packages);
  add(cell.environment, "/kernelwheel/environment");
  add(cell.toolkit, stable_toolkit);
  add(cell.launcher, stable_launcher);

  const Root* around = find(cwd.native(), &Root::local);
  if (around != nullptr && (around->stable == stable_source || around->stable == stable_temp)) {
    add(build_folder(around->local, cwd, invocation.sources.at(0)), stable_build);
  }

  int count = 0;
  const auto name_if_temporary = [&](std::string_view path) {
    const Root* root = find(path, &Root::local);
    if (root == nullptr || root->stable != stable_temp) return;
    const fs::path child = child_towards(root->local, path);
    if (child.has_filename() && child != root->local && !child.native().ends_with('.') &&
        is_folder(child)) {
      add(child, format("{}{}", stable_temp, ++count));
    }
  };
  name_if_temporary(cwd.native());
  name_if_temporary(invocation.sources.at(0));
  for (const Word& word : invocation.words) {
    if (word.has_path()) name_if_temporary(word.path());
  }
}

void PathView::add(const fs::path& folder, std::string_view name) {
  std::error_code ignored;
  for (const fs::path& spelling : {folder, fs::canonical(folder, ignored)}) {
    // Compilers look in these by themselves, whichever cell they run for.
    const bool is_system = spelling.empty() || is_one_of(spelling.native(), "/ /usr /usr/local");
    if (!is_system && std::ranges::count(roots_, spelling.native(), &Root::local) == 0) {
      roots_.push_back({spelling, std::string(name)});
    }
  }
}

const PathView::Root* PathView::find(std::string_view path, Side side) const {
  const Root* longest = nullptr;
  for (const Root& root : roots_) {
    const bool longer = longest == nullptr || (root.*side).size() > (longest->*side).size();
    if (longer && starts_with_folder(path, root.*side)) longest = &root;
  }
  return longest;
}

std::string PathView::rename(std::string_view path, Side from, Side to) const {
  const Root* root = find(path, from);
  if (root == nullptr) return std::string(path);
  return std::string(root->*to).append(path.substr((root->*from).size()));
}

std::string PathView::rename_in_text(std::string_view text, Side from, Side to) const {
  std::string renamed;
  while (!text.empty()) {
    const Root* root = text.front() == '/' ? find(text, from) : nullptr;
    renamed += root != nullptr ? std::string_view(root->*to) : text.substr(0, 1);
    text.remove_prefix(root != nullptr ? (root->*from).size() : 1);
  }
  return renamed;
}

std::string PathView::stable(std::string_view path) const {
  return rename(path, &Root::local, &Root::stable);
}

std::string PathView::local(std::string_view path) const {
  return rename(path, &Root::stable, &Root::local);
}

std::string PathView::stable_text(std::string_view text) const {
  return rename_in_text(text, &Root::local, &Root::stable);
}

std::string PathView::local_text(std::string_view text) const {
  return rename_in_text(text, &Root::stable, &Root::local);
}

bool PathView::leaks_into(std::string_view bytes) const {
  return std::ranges::any_of(roots_, [&](const Root& root) {
    return memmem(bytes.data(), bytes.size(), root.local.data(), root.local.size()) != nullptr;
  });
}

Digest PathView::binding() const {
  Sha256 hash;
  for (const Root& root : roots_) hash.field(root.local).field(root.stable);
  return hash.digest();
}

}  // namespace kw::cc
