#include "release/publication.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/error.h"
#include "base/sha256.h"
#include "base/terminal.h"
#include "base/text.h"

namespace kw {
namespace {

// The folder itself is locked, since a lock file would be uploaded with the rest.
File lock_folder(const fs::path& folder) {
  make_folders(folder);
  File file = File::open(folder, O_RDONLY | O_DIRECTORY);
  if (flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0) return file;
  if (errno == EWOULDBLOCK) print(Stream::err, format("waiting for another run on {}\n", folder));
  if (TEMP_FAILURE_RETRY(flock(file.descriptor(), LOCK_EX)) == 0) return file;
  const int code = errno;
  throw Error::system(format("cannot lock {}", folder), code);
}

// Otherwise a power cut could leave a name with no bytes behind it.
void flush(const File& file) {
  if (fdatasync(file.descriptor()) == 0) return;
  const int code = errno;
  throw Error::system(format("cannot write {}", file.path()), code);
}

}  // namespace

Publication::Publication(const fs::path& folder)
    : folder_(absolute_path(folder)),
      scratch_(folder_ / ".kernelwheel-staging"),
      lock_(lock_folder(folder_)) {
  remove_tree(scratch_);
  make_folders(scratch_);
}

Publication::~Publication() {
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

File Publication::create(const fs::path& path) {
  moves_.emplace_back(scratch_ / std::to_string(moves_.size()), folder_ / path);
  return File::open(moves_.back().first, O_WRONLY | O_CREAT | O_EXCL);
}

bool Publication::already_holds(const fs::path& path, const std::string& sha256) const {
  if (!is_file(folder_ / path)) return false;
  if (sha256_file(folder_ / path).hex() == sha256) return true;
  throw Error(format("{} is there already, with other bytes", folder_ / path),
              "a published name never gets different bytes",
              "release a new version; or, if that file was never published, remove it");
}

void Publication::add_page(const fs::path& path, std::string_view text) {
  if (try_read_file(folder_ / path) == text) return;
  const File file = create(path);
  file.write(text);
  flush(file);
}

void Publication::add_copy(const fs::path& path, const fs::path& source,
                           const std::string& sha256) {
  if (already_holds(path, sha256)) return;
  const File output = create(path);
  if (copy_hashed(source, output).hex() != sha256) {
    throw Error(format("{} changed after it was checked", source), {},
                "let the build finish, then release again");
  }
  flush(output);
}

void Publication::add_prepared(const fs::path& path, const fs::path& prepared) {
  if (is_file(folder_ / path) && already_holds(path, sha256_file(prepared).hex())) return;
  flush(File::open_to_read(prepared));
  moves_.emplace_back(prepared, folder_ / path);
}

void Publication::commit() {
  for (const auto& [from, to] : moves_) make_folders(to.parent_path());
  for (const auto& [from, to] : moves_) {
    if (std::rename(from.c_str(), to.c_str()) == 0) continue;
    const int code = errno;
    throw Error::system(format("cannot write {}", to), code);
  }
  moves_.clear();
  for (const fs::path& removed : std::exchange(removals_, {})) {
    std::error_code is_in_use;
    for (fs::path path = removed; !path.empty() && !is_in_use; path = path.parent_path())
      fs::remove(folder_ / path, is_in_use);
  }
}

}  // namespace kw
