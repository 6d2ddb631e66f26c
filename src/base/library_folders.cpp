#include "base/library_folders.h"

#include <set>

#include "base/text.h"
#include "base/variables.h"

namespace kw {
namespace {

// Files may include each other, so each is read once.
void read_loader_config(const fs::path& root, const fs::path& file, std::set<fs::path>& read,
                        std::vector<fs::path>& folders) {
  std::error_code missing;
  if (!read.insert(fs::canonical(file, missing)).second) return;
  for (const std::string& line : split_lines(try_read_file(file).value_or(""))) {
    std::string_view entry = trim(std::string_view(line).substr(0, line.find('#')));
    if (entry.starts_with('/')) {
      folders.push_back(root / fs::path(entry).relative_path());
    } else if (consume(entry, "include")) {
      const fs::path named = trim(entry);
      const fs::path glob =
          (named.is_absolute() ? root : file.parent_path()) / named.relative_path();
      for (const fs::path& included : list_folder(glob.parent_path())) {
        if (matches_glob(glob, included)) read_loader_config(root, included, read, folders);
      }
    }
  }
}

}  // namespace

std::vector<fs::path> variable_library_folders() {
  const auto entries = split_any(own_variable("LD_LIBRARY_PATH").value_or(""), ":;");
  return {entries.begin(), entries.end()};
}

std::vector<fs::path> system_library_folders(const fs::path& root) {
  std::vector<fs::path> folders;
  std::set<fs::path> read;
  read_loader_config(root, root / "etc/ld.so.conf", read, folders);
  for (const char* folder : {"lib64", "usr/lib64", "lib", "usr/lib"})
    folders.push_back(root / folder);
  return folders;
}

}  // namespace kw
