// Decodes raw deflate (RFC 1951) in bounded memory, starting at any block boundary.
//
// libdeflate cannot stream and zlib is half as fast, and the rest of the program needs both speed
// and the bit position of every block: to seek in a member, to share one member among threads,
// and to reuse its compressed blocks.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "format/byte_source.h"

namespace kw {

// How far back a deflate match can reach.
inline constexpr std::size_t deflate_window = std::size_t{32} * 1024;

class Inflater {
 public:
  // `window` is the output just before the block that starts at `start_bit`.
  explicit Inflater(const ByteSource& compressed, std::uint64_t start_bit = 0, Bytes window = {});

  // Starts afresh at another block, keeping the buffers.
  void restart(std::uint64_t start_bit, Bytes window);

  // The next piece of output, valid until the next call. It never spans two blocks and may be
  // empty. Throws on a damaged stream. Not to be called once finished().
  Bytes next();

  // Whether a block header of a kind that compressors emit mid-stream could start at `bit`.
  // Cheap and never throws. Call restart() afterwards.
  bool could_start_block(std::uint64_t bit);

  bool at_block_boundary() const { return block_ == Block::none; }
  bool finished() const { return at_block_boundary() && last_block_; }
  std::uint64_t bit_position() const { return bit_; }
  // The latest output, up to deflate_window bytes.
  Bytes window() const;

 private:
  enum class Block : std::uint8_t { none, stored, coded };

  void buffer_input();
  std::uint64_t peek() const;
  unsigned take(unsigned count);
  void read_block_header();
  bool read_dynamic_codes();
  void use_fixed_codes();
  void copy_stored();
  void decode_coded();

  const ByteSource* compressed_;
  std::uint64_t bit_ = 0;

  std::vector<std::uint8_t> input_;
  std::uint64_t input_offset_ = 0;
  std::size_t input_size_ = 0;

  std::vector<std::uint8_t> output_;
  std::size_t output_size_ = 0;

  Block block_ = Block::none;
  bool last_block_ = false;
  bool fixed_codes_loaded_ = false;
  std::size_t stored_left_ = 0;
  // Sized for the root table and a full second-level table behind every long code.
  std::array<std::uint32_t, 2048 + (144 * 16)> litlen_table_{};
  std::array<std::uint32_t, 256 + (16 * 128)> distance_table_{};
};

}  // namespace kw
