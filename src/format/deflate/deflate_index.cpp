#include "format/deflate/deflate_index.h"

#include <libdeflate.h>

#include <algorithm>

#include "base/error.h"
#include "format/deflate/inflate.h"

namespace kw {
namespace {

// Longer than the blocks of the usual compressors.
constexpr std::uint64_t search_bits = std::uint64_t{8} * 96 * 1024;
// Data that still refers to the unknown window after this much rarely stops doing so.
constexpr std::uint64_t settle_bytes = std::uint64_t{256} * 1024;
// A guess must survive this many block headers, which chance almost never does.
constexpr int blocks_to_believe = 3;
constexpr int max_candidates = 32;

Checkpoint checkpoint_of(const Inflater& inflater, std::uint64_t offset) {
  const Bytes window = inflater.window();
  return {
      .bit = inflater.bit_position(), .offset = offset, .window = {window.begin(), window.end()}};
}

// Decodes twice, behind two made-up windows that differ in every byte. Output on which both agree
// owes nothing to the true window; a whole window of it is all that later blocks can refer to.
std::optional<Checkpoint> settle_window(Inflater& zeros, Inflater& ones, std::uint64_t bit) {
  zeros.restart(bit, ByteBuffer(deflate_window, 0x00));
  ones.restart(bit, ByteBuffer(deflate_window, 0xFF));
  int blocks = 0;
  for (std::uint64_t size = 0;
       size < settle_bytes && zeros.bit_position() < bit + (8 * settle_bytes);) {
    size += zeros.next().size();
    if (zeros.finished()) break;
    if (!zeros.at_block_boundary()) continue;
    while (ones.bit_position() < zeros.bit_position()) ones.next();
    if (++blocks >= blocks_to_believe && std::ranges::equal(zeros.window(), ones.window())) {
      return checkpoint_of(zeros, 0);
    }
  }
  return std::nullopt;
}

}  // namespace

DeflateWalk walk_deflate(const ByteSource& compressed, const Checkpoint& start,
                         const WalkLimits& limits, const ByteSink& sink) {
  Inflater inflater(compressed, start.bit, start.window);
  DeflateWalk walk;
  walk.checkpoints.push_back(checkpoint_of(inflater, 0));
  while (!inflater.finished() && inflater.bit_position() <= limits.stop_bit) {
    if (inflater.at_block_boundary()) {
      walk.reached_stop = inflater.bit_position() == limits.stop_bit;
      if (walk.reached_stop) break;
      if (walk.size - walk.checkpoints.back().offset >= limits.spacing) {
        walk.checkpoints.push_back(checkpoint_of(inflater, walk.size));
      }
    }
    const Bytes piece = inflater.next();
    walk.size += piece.size();
    if (walk.size > limits.max_size) {
      throw Error("the compressed data is damaged", "it expands to more than its stated size");
    }
    walk.crc = libdeflate_crc32(walk.crc, piece.data(), piece.size());
    if (sink) sink(piece);
  }
  walk.end_bit = inflater.bit_position();
  walk.finished = inflater.finished();
  return walk;
}

std::optional<Checkpoint> guess_checkpoint(const ByteSource& compressed, std::uint64_t from) {
  Inflater zeros(compressed);
  Inflater ones(compressed);
  int candidates = 0;
  const std::uint64_t end = std::min((from * 8) + search_bits, compressed.size() * 8);
  for (std::uint64_t bit = from * 8; bit < end; ++bit) {
    if (!zeros.could_start_block(bit)) continue;
    try {
      return settle_window(zeros, ones, bit);
    } catch (const Error&) {
      // No block starts there after all. Real damage is found by the walk from the stream's start.
      if (++candidates == max_candidates) break;
    }
  }
  return std::nullopt;
}

}  // namespace kw
