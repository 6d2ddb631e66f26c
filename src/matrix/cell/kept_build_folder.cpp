#include "matrix/cell/kept_build_folder.h"

#include "base/sha256.h"
#include "base/text.h"

namespace kw {
namespace {

// ninja goes by times, and a changed file may be older than its object. The launcher goes by
// content, and answers at once for what did not change.
void mark_as_new(const fs::path& tree) {
  const auto now = fs::file_time_type::clock::now();
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(tree)) {
    if (!entry.is_symlink() && entry.is_regular_file()) fs::last_write_time(entry.path(), now);
  }
}

}  // namespace

KeptBuildFolder::KeptBuildFolder(const fs::path& folder)
    : root_(fs::weakly_canonical(folder)), lock_(FileLock::acquire(root_ / "lock")) {
  remove_tree(temp());
  make_folders(temp());
}

bool KeptBuildFolder::prepare(Inputs inputs, const std::map<std::string, std::string>& packages,
                              const fs::path& staged_source) const {
  const std::string source = inputs.extract("source").mapped();
  Sha256 hash;
  hash.field("format 1").field(staged_source.native());
  for (const auto& table : {inputs, packages}) {
    for (const auto& [name, value] : table) hash.field(name).field(value);
  }
  const std::string rest = hash.digest().hex();
  const auto state = split_lines(try_read_file(root_ / "state").value_or(""));
  if (state.size() != 2 || state[0] != rest) {
    remove_tree(root_ / "state");
    remove_tree(build());
  } else if (state[1] != source) {
    // It would keep an option's old default.
    remove_tree(build() / "CMakeCache.txt");
    remove_tree(build() / "meson-private");
  }
  write_file(root_ / "state", format("{}\n{}\n", rest, source));
  mark_as_new(staged_source);
  return is_folder(build());
}

void name_build_folder(const fs::path& folder, const std::string& backend, Variables& variables,
                       Settings& settings) {
  variables.set("KERNELWHEEL_BUILD_DIR", folder);
  if (backend.starts_with("scikit_build_core.build") || backend == "mesonpy")
    settings.config_settings["build-dir"] = {folder};
}

}  // namespace kw
