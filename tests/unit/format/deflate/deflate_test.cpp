#include "format/deflate/deflate.h"

#include <gtest/gtest.h>

#include <set>

#include "base/error.h"
#include "format/deflate/deflate_index.h"
#include "format/deflate/deflate_samples.h"

namespace kw {
namespace {

std::optional<ByteBuffer> our_inflate(Bytes stream, std::size_t limit) {
  ByteBuffer out;
  try {
    walk_deflate(MemorySource(stream), {}, {.max_size = limit},
                 [&](Bytes piece) { append(out, piece); });
  } catch (const Error&) {
    return std::nullopt;
  }
  return out;
}

TEST(Inflate, ReadsWhatZlibWrites) {
  for (const std::size_t size : {0, 1, 300, 40'000, 1'500'000}) {
    const ByteBuffer data = mixed_data(size);
    for (const int level : {0, 1, 9}) {
      for (const int strategy : {Z_DEFAULT_STRATEGY, Z_FIXED, Z_HUFFMAN_ONLY, Z_RLE}) {
        EXPECT_TRUE(our_inflate(zlib_deflate(data, level, strategy), size) == data)
            << size << " " << level << " " << strategy;
      }
    }
  }
}

TEST(Inflate, AgreesWithZlibOnDamagedStreams) {
  std::mt19937 random(7);
  int accepted = 0;
  for (unsigned round = 0; round < 4000; ++round) {
    ByteBuffer stream = zlib_deflate(mixed_data(1500, round % 50), 6, round % 5 == 0 ? Z_FIXED : 0);
    stream[random() % std::min<std::size_t>(stream.size(), 100)] ^= 1U << (random() % 8);
    if (round % 7 == 0) stream.resize(random() % stream.size());
    const auto expected = zlib_inflate(stream, 20000);
    ASSERT_TRUE(our_inflate(stream, 20000) == expected) << round;
    accepted += expected.has_value();
  }
  EXPECT_GT(accepted, 100);
}

TEST(Deflate, PiecesJoinIntoOneStream) {
  for (const std::optional<int> level : {std::optional<int>(), {0}, {1}, {9}}) {
    ByteBuffer data;
    ByteBuffer stream;
    for (const std::size_t size : {0, 1, 5, 70'000, 0, 900'000, 32'768}) {
      const ByteBuffer piece = mixed_data(size, size);
      append(data, piece);
      append(stream, deflate_piece(piece, level));
    }
    append(stream, deflate_end);
    EXPECT_TRUE(zlib_inflate(stream, data.size()) == data);
  }
}

TEST(Deflate, NoiseThatRepeatsIsStillCompressed) {
  ByteBuffer data;
  for (unsigned kernel = 0; kernel < 20; ++kernel) {
    for (int copy = 0; copy < 2; ++copy) append(data, noise(25'000, kernel));
  }
  EXPECT_LT(deflate_piece(data).size(), zlib_deflate(data).size() * 102 / 100);
}

TEST(Deflate, ReusedBlocksWorkFromEveryBitOfAByte) {
  const ByteBuffer data = mixed_data(8'000'000);
  const ByteBuffer original = zlib_deflate(data);
  const MemorySource source(original);
  const DeflateIndex index = walk_deflate(source, {}, {.spacing = 1}).checkpoints;
  ByteBuffer stream;
  std::set<std::uint64_t> phases;
  for (std::size_t i = 0; i + 1 < index.size(); ++i) {
    phases.insert(index[i].bit % 8);
    append(stream, reuse_blocks(source, index[i].bit, index[i + 1].bit));
  }
  append(stream, deflate_piece(Bytes(data).subspan(index.back().offset)));
  append(stream, deflate_end);
  EXPECT_EQ(phases.size(), 8U);
  EXPECT_TRUE(zlib_inflate(stream, data.size()) == data);
}

TEST(DeflateIndex, AGuessedCheckpointIsATrueOne) {
  const ByteBuffer stream = zlib_deflate(mixed_data(8'000'000));
  const MemorySource source(stream);
  int found = 0;
  for (std::uint64_t from = 100'000; from < stream.size(); from += 300'000) {
    const auto guess = guess_checkpoint(source, from);
    if (!guess) continue;
    ByteBuffer before;
    const auto keep = [&](Bytes piece) { append(before, piece); };
    ASSERT_TRUE(walk_deflate(source, {}, {.stop_bit = guess->bit}, keep).reached_stop);
    EXPECT_TRUE(std::ranges::equal(guess->window, Bytes(before).last(32768)));
    ++found;
  }
  EXPECT_GT(found, 2);
}

}  // namespace
}  // namespace kw
