#include <gtest/gtest.h>

#include "format/deflate/deflate_samples.h"
#include "format/zip/zip_member.h"
#include "format/zip/zip_rewrite.h"
#include "format/zip/zip_scan.h"

namespace kw {
namespace {

// An archive of one member, scanned.
struct Archive {
  explicit Archive(Bytes data, int level = 6) {
    write_zip(folder.path() / "in.zip", {{"member", data}}, level);
    zip.emplace(folder.path() / "in.zip");
    entry = zip->find("member");
    scan = scan_members(*zip, {&entry, 1}, 2).front();
  }

  // What zlib reads from the member once it is rewritten with `edit`.
  std::optional<ByteBuffer> rewritten(const FileEdit& edit) const {
    OutputMember member{.entry = *entry, .member = entry, .index = scan.index, .edit = edit};
    AtomicFile out(folder.path() / "out.zip");
    ZipWriter writer(out.file());
    write_members(*zip, {&member, 1}, writer, {}, 3);
    writer.finish();
    out.commit();
    const ZipReader result(folder.path() / "out.zip");
    const SliceSource stream = result.compressed_data(result.entries()[0]);
    EXPECT_EQ(sha256(read_member(result, result.entries()[0], edit.size())), member.sha256);
    return zlib_inflate(stream.read_bytes(0, stream.size()), edit.size());
  }

  TempDir folder;
  std::optional<ZipReader> zip;
  const ZipEntry* entry = nullptr;
  MemberScan scan;
};

TEST(ZipMember, IsReadAtAnyOffset) {
  const ByteBuffer data = mixed_data(6'000'000);
  const Archive archive(data);
  const MemberSource source(*archive.zip, *archive.entry, archive.scan.index);
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    const std::size_t size = random() % 400'000;
    const std::size_t offset = random() % (data.size() - size);
    ASSERT_TRUE(
        std::ranges::equal(source.read_bytes(offset, size), Bytes(data).subspan(offset, size)));
  }
  EXPECT_THROW(source.read_bytes(data.size() - 1, 2), Error);
}

TEST(ZipScan, IsNotFooledByADeflateStreamInsideAMember) {
  // Stored blocks of the inner stream look just like those of the outer one.
  ByteBuffer inner;
  for (unsigned i = 0; inner.size() < 3 * scan_part_size; ++i) {
    append(inner, zlib_deflate(noise(3000 + i, i), 0));
    inner[inner.size() - 3000 - i - 5] = 0;  // not the last block
  }
  const Archive archive(inner, 0);
  const MemberSource source(*archive.zip, *archive.entry, archive.scan.index);
  EXPECT_TRUE(std::ranges::equal(source.read_bytes(inner.size() - 99, 99), Bytes(inner).last(99)));
}

TEST(ZipRewrite, AnEditDoesNotLeakIntoTheBlocksThatAreReused) {
  // Every byte is copied from 30,000 before, so a stale window would spread the edit to the end.
  ByteBuffer data;
  while (data.size() < 14'000'000) append(data, noise(30'000));
  const Archive archive(data);
  ASSERT_GT(archive.scan.index.size(), 3U);
  FileEdit edit(data.size());
  const std::uint64_t at = archive.scan.index[1].offset - 10;
  edit.zero(at, 5);
  edit.write(data.size() + 3, bytes_of("tail"));
  std::ranges::fill(std::span(data).subspan(at, 5), 0);
  append(data, bytes_of({"\0\0\0tail", 7}));
  EXPECT_TRUE(archive.rewritten(edit) == data);
}

TEST(ZipRewrite, TruncatesAndGrowsFarFromAnyCheckpoint) {
  ByteBuffer data = mixed_data(3'000'000);
  const Archive archive(data);
  FileEdit edit(1'000'000);
  edit.write(40'000'000, bytes_of("x"));
  data.resize(1'000'000);
  data.resize(40'000'001);
  data.back() = 'x';
  EXPECT_TRUE(archive.rewritten(edit) == data);
}

TEST(ZipReader, RefusesAnArchiveThatExpandsTooFar) {
  const TempDir folder;
  AtomicFile out(folder.path() / "bomb.zip");
  ZipWriter writer(out.file());
  writer.begin_member({.name = "bomb", .size = ZipLimits::free_expansion + 1});
  writer.write(ByteBuffer(17'000'000));
  writer.end_member(0);
  writer.finish();
  out.commit();
  try {
    const ZipReader zip(folder.path() / "bomb.zip");
    FAIL();
  } catch (const Error& error) {
    EXPECT_NE(error.cause().find("member bomb is refused"), std::string::npos);
  }
}

}  // namespace
}  // namespace kw
