// Places in a deflate stream from which decoding can resume, and the ways to find them.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "format/byte_source.h"

namespace kw {

// A block boundary with what is needed to decode from it.
struct Checkpoint {
  std::uint64_t bit = 0;     // in the compressed stream
  std::uint64_t offset = 0;  // in the output
  ByteBuffer window;         // the output just before it
};

// In stream order, starting with the stream's own start.
using DeflateIndex = std::vector<Checkpoint>;

struct WalkLimits {
  std::uint64_t stop_bit = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t max_size = std::numeric_limits<std::uint64_t>::max();  // more output is an error
  std::uint64_t spacing = std::numeric_limits<std::uint64_t>::max();   // between checkpoints
};

// What decoding a stretch of a stream found. Offsets count from the start of the stretch.
struct DeflateWalk {
  DeflateIndex checkpoints;
  std::uint64_t size = 0;
  std::uint32_t crc = 0;
  std::uint64_t end_bit = 0;
  bool reached_stop = false;  // a block ended exactly at the stop bit, and more follow
  bool finished = false;      // the last block ended
};

// Decodes from `start` until the stream ends or the stop bit is reached or passed.
DeflateWalk walk_deflate(const ByteSource& compressed, const Checkpoint& start,
                         const WalkLimits& limits, const ByteSink& sink = {});

// Looks for a checkpoint soon after byte `from` without decoding what comes before, so that
// threads can share a stream. It is a guess, with no offset: it holds only if a walk from a true
// checkpoint reaches exactly its bit. Its window is then right too.
std::optional<Checkpoint> guess_checkpoint(const ByteSource& compressed, std::uint64_t from);

}  // namespace kw
