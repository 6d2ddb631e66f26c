// Makes pieces of a raw deflate stream that can be made apart, on any thread, and simply joined.
//
// A piece is whole blocks, none marked as the last, ending on a byte boundary.
#pragma once

#include <array>
#include <optional>

#include "format/byte_source.h"

namespace kw {

// An empty last block, which closes a stream of pieces.
inline constexpr std::array<std::uint8_t, 2> deflate_end = {0x03, 0x00};

// `level` is zlib's 0 to 9. Without one, the effort is chosen for each stretch of `data`.
ByteBuffer deflate_piece(Bytes data, std::optional<int> level = {});

// The blocks of `stream` between two boundaries, as a piece, without decoding them. They mean the
// same only behind the same window.
ByteBuffer reuse_blocks(const ByteSource& stream, std::uint64_t from_bit, std::uint64_t to_bit);

}  // namespace kw
