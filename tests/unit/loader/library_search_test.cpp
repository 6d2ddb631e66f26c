#include "loader/library_search.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace kw {
namespace {

TEST(LibrarySearch, AConfigThatIncludesItselfIsReadOnce) {
  const TempDir root;
  make_folders(root.path() / "etc");
  write_file(root.path() / "etc/ld.so.conf", "include *\ninclude ../etc/*\n/opt/a\n");
  write_file(root.path() / "etc/b.conf", "/opt/b\n");
  const LibrarySearch search({.sysroot = root.path()}, Libc::glibc, CpuArch::x86_64);
  const auto folders = search.order({}).back();
  EXPECT_EQ(std::ranges::count(folders, root.path() / "opt/a"), 1);
  EXPECT_EQ(std::ranges::count(folders, root.path() / "opt/b"), 1);
}

TEST(SearchPath, ARunpathServesItsOwnerAloneUnlessTheLoaderIsMusls) {
  using Folders = SearchPath::Folders;
  ElfFile elf;
  EXPECT_EQ(SearchPath::of(elf, {"own"}, {"above", "own"}).handed_on, (Folders{"own", "above"}));
  elf.runpath = "own";
  const SearchPath path = SearchPath::of(elf, {"own"}, {"above"});
  EXPECT_EQ(path.either(), Folders{"own"});
  EXPECT_EQ(path.handed_on, Folders{"above"});
  EXPECT_EQ(SearchPath::of(elf, {"own"}, {"above"}, Libc::musl).rpath, (Folders{"own", "above"}));
}

}  // namespace
}  // namespace kw
