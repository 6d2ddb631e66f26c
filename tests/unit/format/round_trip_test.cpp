// Seeded properties: what is written reads back, and what is not changed stays.
#include <gtest/gtest.h>

#include <set>

#include "base/process.h"
#include "base/text.h"
#include "format/deflate/deflate_samples.h"
#include "format/elf/elf_patch.h"
#include "format/elf/elf_symbols.h"
#include "format/wheel/record_file.h"
#include "format/wheel/wheel_name.h"
#include "format/zip/zip_member.h"
#include "format/zip/zip_rewrite.h"
#include "format/zip/zip_scan.h"

namespace kw {
namespace {

std::string random_text(std::mt19937& random, std::size_t longest, std::string_view letters) {
  std::string text(1 + (random() % longest), ' ');
  for (char& letter : text) letter = letters[random() % letters.size()];
  return text;
}

ByteBuffer random_contents(std::mt19937& random) {
  const std::size_t size = random() % (std::size_t{1} << (random() % 19));
  ByteBuffer data = random() % 2 == 0 ? noise(size, random()) : mixed_data(size, random());
  data.resize(size);
  return data;
}

// Makes the same random changes through an edit, and to `data` itself.
FileEdit random_edit(std::mt19937& random, ByteBuffer& data) {
  if (random() % 3 == 0) data.resize(random() % (data.size() + 1));
  FileEdit edit(data.size());
  for (auto count = random() % 4; count > 0; --count) {
    const ByteBuffer bytes = noise(1 + (random() % 300), random());
    const std::size_t at = random() % (data.size() + 100);
    edit.write(at, bytes);
    data.resize(std::max(data.size(), at + bytes.size()));
    copy_bytes(bytes, std::span(data).subspan(at));
  }
  return edit;
}

void rewrite(const ZipReader& zip, std::vector<OutputMember> members, const fs::path& path,
             unsigned threads) {
  AtomicFile out(path);
  ZipWriter writer(out.file());
  write_members(zip, members, writer, {}, threads);
  writer.finish();
  out.commit();
}

TEST(RoundTrip, ARewrittenArchiveHoldsItsMembersAndTheirEdits) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const TempDir folder;
    std::map<std::string, ByteBuffer> contents;
    for (auto count = 1 + (random() % 6); count > 0; --count)
      contents[format("é{}/{}z", count, random_text(random, 40, "ab ,.-"))] =
          random_contents(random);
    write_zip(folder.path() / "in.zip", {contents.begin(), contents.end()},
              static_cast<int>(random() % 10));

    const ZipReader zip(folder.path() / "in.zip");
    std::vector<const ZipEntry*> entries;
    for (const ZipEntry& entry : zip.entries()) entries.push_back(&entry);
    const std::vector<MemberScan> scans = scan_members(zip, entries, 2);
    std::vector<OutputMember> members;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      members.push_back({.entry = *entries[i], .member = entries[i], .index = scans[i].index});
      if (random() % 3 != 0) members[i].edit = random_edit(random, contents.at(entries[i]->name));
    }
    rewrite(zip, members, folder.path() / "1.zip", 1);
    rewrite(zip, members, folder.path() / "3.zip", 3);
    ASSERT_TRUE(read_file(folder.path() / "1.zip") == read_file(folder.path() / "3.zip"));

    const ZipReader result(folder.path() / "3.zip");
    ASSERT_EQ(result.entries().size(), contents.size());
    EXPECT_EQ(result.oddities().unowned_bytes, 0U);
    for (const ZipEntry& entry : result.entries()) {
      const ByteBuffer& wanted = contents.at(entry.name);
      EXPECT_TRUE(read_member(result, entry, wanted.size()) == text_of(wanted));
      const ByteBuffer stream = result.compressed_data(entry).read_bytes(0, entry.compressed_size);
      EXPECT_TRUE((entry.deflated ? zlib_inflate(stream, wanted.size()) : stream) == wanted);
    }
  }
}

std::set<std::string> symbols_of(const ByteSource& file, const ElfFile& elf) {
  std::set<std::string> symbols;
  for_each_dynamic_symbol(file, elf, [&](const ElfSymbol& symbol) {
    symbols.insert(format("{}@{} {}", symbol.name, symbol.version, symbol.defined));
  });
  return symbols;
}

TEST(RoundTrip, AnElfFilePatchedAgainAndAgainSaysWhatWasAskedAndStillRuns) {
  const TempDir folder;
  const auto run = [&](const std::vector<std::string>& argv) {
    return run_process({.argv = argv, .cwd = folder.path()});
  };
  write_file(folder.path() / "own.c", "int answer(void) { return 42; }");
  write_file(folder.path() / "main.c", "int answer(void); int main() { return answer(); }");
  ASSERT_TRUE(run({"gcc", "-shared", "-fPIC", "own.c", "-o", "libown.so"}).ok());
  const std::vector<std::vector<std::string>> layouts = {
      {"-pie", "-fPIC"}, {"-no-pie", "-g"}, {"-Wl,-rpath,/a/folder,--hash-style=sysv", "-s"}};
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<std::string> link = {"gcc", "main.c", "-L.", "-lown", "-o", "main"};
    std::ranges::copy(layouts[seed % layouts.size()], std::back_inserter(link));
    ASSERT_TRUE(run(link).ok());
    std::string bytes = read_file(folder.path() / "main");
    for (int round = 0; round < 5; ++round) {
      const MemorySource source(bytes_of(bytes));
      const ElfFile before = read_elf(source);
      const std::string library = format("lib{}.so.{}", random_text(random, 200, "abc"), round);
      fs::copy_file(folder.path() / "libown.so", folder.path() / library,
                    fs::copy_options::overwrite_existing);
      ElfChanges changes{
          .renamed_libraries = {{before.needed.at(0), library}},
          .run_path = {{"/" + random_text(random, 1U << (random() % 12), "ab/"), "$ORIGIN"}},
          .strip = random() % 4 == 0};
      if (random() % 2 == 0) changes.soname = random_text(random, 100, "xyz");
      const FileEdit edit = patch_elf(source, before, changes);
      ByteBuffer patched(edit.size());
      edit.read(source, 0, patched);

      const MemorySource result(patched);
      const ElfFile after = read_elf(result);
      EXPECT_EQ(after.needed, (std::vector<std::string>{library, "libc.so.6"}));
      EXPECT_EQ(after.run_path(), *changes.run_path);
      EXPECT_EQ(after.soname, changes.soname ? changes.soname : before.soname);
      EXPECT_EQ(symbols_of(result, after), symbols_of(source, before));
      write_file(folder.path() / "patched", text_of(patched), 0755);
      ASSERT_EQ(run({folder.path() / "patched"}).exit_code, 42) << "round " << round;
      EXPECT_EQ(run({"readelf", "--all", "patched"}).err, "");
      bytes = text_of(patched);
    }
  }
}

TEST(RoundTrip, RecordRowsReadBackWhateverTheirNamesHold) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::vector<RecordRow> rows(random() % 5);
    for (RecordRow& row : rows) row = {random_text(random, 8, "a,\" \n\r/"), "sha256=x", "1"};
    ASSERT_EQ(parse_record(format_record(rows)), rows) << format_record(rows);
  }
}

TEST(RoundTrip, AWheelsNameReadsBackAndStandsForEveryCombinationOfItsTags) {
  std::mt19937 random(1);
  const auto tags = [&] {
    std::vector<std::string> words(1 + (random() % 3));
    for (std::size_t i = 0; i < words.size(); ++i)
      words[i] = format("{}{}", random_text(random, 9, "cp3_x"), i);
    return words;
  };
  for (int round = 0; round < 500; ++round) {
    const WheelName name{random_text(random, 9, "aB_."),
                         "1!" + random_text(random, 5, "01") + "+cu130",
                         random() % 2 == 0 ? "" : "7" + random_text(random, 4, "a1_"),
                         tags(),
                         tags(),
                         tags()};
    const WheelName read = WheelName::parse(name.str());
    ASSERT_EQ(std::tie(read.distribution, read.version, read.build),
              std::tie(name.distribution, name.version, name.build));
    std::set<std::string> wanted;
    for (const std::string& platform : name.platform_tags) {
      for (const std::string& abi : name.abi_tags) {
        for (const std::string& python : name.python_tags)
          wanted.insert(format("{}-{}-{}", python, abi, platform));
      }
    }
    const std::vector<std::string> found = read.tags();
    ASSERT_EQ(std::multiset(found.begin(), found.end()),
              std::multiset(wanted.begin(), wanted.end()));
  }
}

}  // namespace
}  // namespace kw
