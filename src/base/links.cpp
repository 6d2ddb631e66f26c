#include "base/links.h"

#include "base/error.h"
#include "base/text.h"

namespace kw {

void make_link(const fs::path& target, const fs::path& link) {
  make_folders(link.parent_path());
  std::error_code error;
  fs::create_symlink(target, link, error);
  if (error && error != std::errc::file_exists) {
    throw Error::system(format("cannot make the link {}", link), error.value());
  }
}

void replace_link(const fs::path& target, const fs::path& link) {
  std::error_code error;
  fs::remove(link, error);
  if (error) throw Error::system(format("cannot replace {}", link), error.value());
  make_link(target, link);
}

void link_libraries(const fs::path& from, const fs::path& folder) {
  // In name order, so a real libfoo.so comes before the one made for libfoo.so.1.
  for (const fs::path& file : list_folder(from)) {
    const std::string name = file.filename();
    make_link(file, folder / name);
    const std::size_t version = name.find(".so.");
    if (version != std::string::npos) make_link(file, folder / name.substr(0, version + 3));
  }
}

}  // namespace kw
