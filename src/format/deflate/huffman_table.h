// Two-level lookup tables for deflate's canonical Huffman codes (RFC 1951, 3.2.2).
//
// An entry answers a lookup in one load:
//   bits 0-7    bits to consume: the code and the extra bits behind it
//   bits 8-11   the length of the code alone (for a link, the index width of its table)
//   bits 12-15  flags
//   bits 16-31  the literal, the base of a length or distance, or where a linked table starts
#pragma once

#include <cstdint>
#include <span>

namespace kw::huffman {

inline constexpr std::uint32_t invalid_flag = 1U << 12;
inline constexpr std::uint32_t end_of_block_flag = 1U << 13;
inline constexpr std::uint32_t link_flag = 1U << 14;
inline constexpr std::uint32_t literal_flag = 1U << 15;

// An entry before its code length is known.
constexpr std::uint32_t meaning(std::uint32_t base, std::uint32_t extra_bits) {
  return (base << 16) | extra_bits;
}

// The base plus the extra bits, given the input bits that start with the entry's code.
constexpr std::uint64_t value_of(std::uint32_t entry, std::uint64_t bits) {
  return (entry >> 16) + ((bits & ((std::uint64_t{1} << (entry & 63)) - 1)) >> ((entry >> 8) & 63));
}

// Where a link leads, given the input bits behind those that the link consumes.
constexpr std::uint64_t linked_index(std::uint32_t link, std::uint64_t bits) {
  return (link >> 16) + (bits & ((1U << ((link >> 8) & 15)) - 1));
}

// Fills `table` from each symbol's code length and meaning. False if the lengths are no code.
bool build_table(std::span<const std::uint8_t> lengths, std::span<const std::uint32_t> meanings,
                 unsigned root_bits, std::span<std::uint32_t> table);

}  // namespace kw::huffman
