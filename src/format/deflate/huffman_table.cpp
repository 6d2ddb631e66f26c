#include "format/deflate/huffman_table.h"

#include <algorithm>
#include <array>
#include <bit>

namespace kw::huffman {
namespace {

constexpr unsigned longest_code = 15;

// Deflate sends codes high bit first but packs bits low first, so count with the bits reversed.
unsigned next_reversed(unsigned code, unsigned length) {
  const unsigned highest_zero = std::bit_floor(code ^ ((1U << length) - 1));
  return highest_zero == 0 ? 0 : (code & (highest_zero - 1)) | highest_zero;
}

std::uint32_t with_length(std::uint32_t meaning, unsigned length) {
  return meaning + (length << 8) + length;
}

}  // namespace

bool build_table(std::span<const std::uint8_t> lengths, std::span<const std::uint32_t> meanings,
                 unsigned root_bits, std::span<std::uint32_t> table) {
  std::array<unsigned, longest_code + 1> counts{};
  for (const std::uint8_t length : lengths) ++counts[length];

  std::array<unsigned, longest_code + 1> next_slot{};
  unsigned used = 0;
  unsigned space = 0;
  unsigned longest = 0;
  for (unsigned length = 1; length <= longest_code; ++length) {
    next_slot[length] = used;
    used += counts[length];
    space += counts[length] << (longest_code - length);
    if (counts[length] != 0) longest = length;
  }
  // Like zlib, accept an incomplete code only when it is empty or a single one-bit code.
  if (space != 1U << longest_code && (used > 1 || longest > 1)) return false;

  std::array<std::uint16_t, 288> by_length{};
  for (std::size_t symbol = 0; symbol < lengths.size(); ++symbol) {
    if (lengths[symbol] != 0) {
      by_length[next_slot[lengths[symbol]]++] = static_cast<std::uint16_t>(symbol);
    }
  }

  // Doubling the table for each further bit repeats the shorter codes with one copy.
  table[0] = invalid_flag;
  unsigned code = 0;
  unsigned slot = 0;
  for (unsigned length = 1; length <= root_bits; ++length) {
    const std::size_t half = std::size_t{1} << (length - 1);
    std::ranges::copy(table.first(half), table.subspan(half).begin());
    for (; slot < next_slot[length]; ++slot) {
      table[code] = with_length(meanings[by_length[slot]], length);
      code = next_reversed(code, length);
    }
  }

  const unsigned root_size = 1U << root_bits;
  unsigned table_end = root_size;
  unsigned linked_prefix = root_size;
  for (; slot < used; ++slot) {
    const unsigned linked_bits = longest - root_bits;
    const unsigned linked_size = 1U << linked_bits;
    if (code % root_size != linked_prefix) {
      linked_prefix = code % root_size;
      table[linked_prefix] = (table_end << 16) | link_flag | (linked_bits << 8) | root_bits;
      table_end += linked_size;
    }
    const unsigned length = lengths[by_length[slot]];
    const std::uint32_t entry = with_length(meanings[by_length[slot]], length - root_bits);
    for (unsigned i = code >> root_bits; i < linked_size; i += 1U << (length - root_bits)) {
      table[table_end - linked_size + i] = entry;
    }
    code = next_reversed(code, length);
  }
  return true;
}

}  // namespace kw::huffman
