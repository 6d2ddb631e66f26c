#include "base/library_folders.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace kw {
namespace {

TEST(LibraryFolders, AConfigThatIncludesItselfIsReadOnce) {
  const TempDir root;
  make_folders(root.path() / "etc");
  write_file(root.path() / "etc/ld.so.conf", "include *\ninclude ../etc/*\n/opt/a\n");
  write_file(root.path() / "etc/b.conf", "/opt/b\n");
  const std::vector<fs::path> folders = system_library_folders(root.path());
  EXPECT_EQ(std::ranges::count(folders, root.path() / "opt/a"), 1);
  EXPECT_EQ(std::ranges::count(folders, root.path() / "opt/b"), 1);
}

}  // namespace
}  // namespace kw
