#include "format/deflate/inflate.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "format/deflate/huffman_table.h"

namespace kw {
namespace {

constexpr std::size_t input_buffer_size = std::size_t{128} * 1024;
constexpr std::size_t output_buffer_size = deflate_window + (std::size_t{256} * 1024);
// Kept buffered ahead of the position: more than the longest block header.
constexpr std::size_t input_lookahead = 1024;
// One turn of the symbol loop may read and write this far past its limits.
constexpr std::size_t input_slack = 64;
constexpr std::size_t output_slack = 512;

constexpr unsigned litlen_bits = 11;
constexpr unsigned distance_bits = 8;
constexpr unsigned precode_bits = 7;
constexpr unsigned end_of_block_symbol = 256;

constexpr auto litlen_meanings = [] {
  std::array<std::uint32_t, 288> meanings{};
  meanings.fill(huffman::invalid_flag);
  for (unsigned symbol = 0; symbol < end_of_block_symbol; ++symbol) {
    meanings.at(symbol) = huffman::meaning(symbol, 0) | huffman::literal_flag;
  }
  meanings[end_of_block_symbol] = huffman::end_of_block_flag;
  for (unsigned code = 0, base = 3; code < 28; ++code) {
    const unsigned extra = code < 8 ? 0 : (code / 4) - 1;
    meanings.at(257 + code) = huffman::meaning(base, extra);
    base += 1U << extra;
  }
  meanings[285] = huffman::meaning(258, 0);
  return meanings;
}();

constexpr auto distance_meanings = [] {
  std::array<std::uint32_t, 32> meanings{};
  meanings.fill(huffman::invalid_flag);
  for (unsigned code = 0, base = 1; code < 30; ++code) {
    const unsigned extra = code < 4 ? 0 : (code / 2) - 1;
    meanings.at(code) = huffman::meaning(base, extra);
    base += 1U << extra;
  }
  return meanings;
}();

constexpr auto precode_meanings = [] {
  std::array<std::uint32_t, 19> meanings{};
  for (unsigned symbol = 0; symbol < meanings.size(); ++symbol) {
    meanings.at(symbol) = huffman::meaning(symbol, 0);
  }
  return meanings;
}();

constexpr std::array<std::uint8_t, 19> precode_order = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                        11, 4,  12, 3, 13, 2, 14, 1, 15};

[[noreturn]] void fail(const char* cause) {
  throw Error("the compressed data is damaged", cause);
}

// The symbol loop checks its limits once a turn and relies on the slack behind both buffers.

std::uint64_t load_word(const std::uint8_t* at) {
  std::uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  return word;
}

struct SymbolLoop {
  enum class Stop : std::uint8_t { limit, end_of_block, bad_code, bad_distance };

  const std::uint32_t* litlen;
  const std::uint32_t* distances;
  const std::uint8_t* input;
  std::size_t input_limit;
  std::size_t bit;
  std::uint8_t* output;
  std::size_t output_limit;
  std::size_t output_size;
};

inline void copy_match(std::uint8_t* out, std::size_t distance, std::size_t length) {
  const std::uint8_t* from = out - distance;
  const std::uint8_t* const end = out + length;
  if (distance >= 16) [[likely]] {
    std::memcpy(out, from, 16);
    std::memcpy(out + 16, from + 16, 16);
    for (out += 32, from += 32; out < end; out += 16, from += 16) std::memcpy(out, from, 16);
  } else if (distance >= 8) {
    for (; out < end; out += 8, from += 8) std::memcpy(out, from, 8);
  } else {
    // Repeat the pattern across a word, and advance by whole periods.
    std::uint64_t word = load_word(from) & ((std::uint64_t{1} << (8 * distance)) - 1);
    for (std::size_t filled = distance; filled < 8; filled *= 2) word |= word << (8 * filled);
    static constexpr std::array<std::uint8_t, 8> step_by_distance = {0, 8, 8, 6, 8, 5, 6, 7};
    for (const std::size_t step = step_by_distance[distance]; out < end; out += step) {
      std::memcpy(out, &word, 8);
    }
  }
}

// Variable shifts are a third of this loop, and BMI2 has cheaper ones.
#if defined(__x86_64__) && !defined(__clang__)
__attribute__((target_clones("arch=x86-64-v3", "default")))
#endif
SymbolLoop::Stop
decode_symbols(SymbolLoop& loop) noexcept {
  using namespace huffman;
  const std::uint32_t* const litlen = loop.litlen;
  const std::uint32_t* const distances = loop.distances;
  const std::uint8_t* in = loop.input + (loop.bit / 8);
  const std::uint8_t* const in_limit = loop.input + loop.input_limit;
  std::uint8_t* const out_begin = loop.output;
  std::uint8_t* out = out_begin + loop.output_size;
  const std::uint8_t* const out_limit = out_begin + loop.output_limit;

  std::uint64_t bits = 0;
  std::uint32_t count = 0;  // only the low byte is meaningful, which saves masking each entry
  const auto refill = [&] {
    bits |= load_word(in) << (count & 63);
    in += 7 - ((count >> 3) & 7);
    count |= 56;
  };
  const auto consume = [&](std::uint32_t entry) {
    bits >>= entry & 63;
    count -= entry;
  };
  const auto root = [&] { return litlen[bits & ((1U << litlen_bits) - 1)]; };

  refill();
  consume(loop.bit % 8);
  refill();
  std::uint32_t entry = root();
  auto stop = SymbolLoop::Stop::limit;
  // At the top of a turn 56 bits are buffered: enough for three root literals and the next lookup,
  // or for a length and a distance.
  while (in < in_limit && out < out_limit) {
    if ((entry & literal_flag) != 0) {
      consume(entry);
      *out++ = static_cast<std::uint8_t>(entry >> 16);
      entry = root();
      if ((entry & literal_flag) != 0) {
        consume(entry);
        *out++ = static_cast<std::uint8_t>(entry >> 16);
        entry = root();
        if ((entry & literal_flag) != 0) {
          consume(entry);
          *out++ = static_cast<std::uint8_t>(entry >> 16);
          entry = root();
          refill();
          continue;
        }
      }
      refill();
    }
    if ((entry & (link_flag | end_of_block_flag | invalid_flag)) != 0) [[unlikely]] {
      if ((entry & link_flag) != 0) {
        consume(entry);
        entry = litlen[linked_index(entry, bits)];
      }
      if ((entry & literal_flag) != 0) {
        consume(entry);
        *out++ = static_cast<std::uint8_t>(entry >> 16);
        refill();
        entry = root();
        continue;
      }
      if ((entry & (end_of_block_flag | invalid_flag)) != 0) {
        consume(entry);
        stop = (entry & invalid_flag) != 0 ? SymbolLoop::Stop::bad_code
                                           : SymbolLoop::Stop::end_of_block;
        break;
      }
    }
    const std::size_t length = value_of(entry, bits);
    consume(entry);

    entry = distances[bits & ((1U << distance_bits) - 1)];
    if ((entry & (link_flag | invalid_flag)) != 0) [[unlikely]] {
      if ((entry & link_flag) != 0) {
        consume(entry);
        entry = distances[linked_index(entry, bits)];
      }
      if ((entry & invalid_flag) != 0) {
        stop = SymbolLoop::Stop::bad_code;
        break;
      }
    }
    const std::size_t distance = value_of(entry, bits);
    consume(entry);
    if (distance > static_cast<std::size_t>(out - out_begin)) [[unlikely]] {
      stop = SymbolLoop::Stop::bad_distance;
      break;
    }
    // A refill loads a whole word, so 64 - 48 bits are still good: look up before refilling.
    entry = root();
    refill();
    copy_match(out, distance, length);
    out += length;
  }
  loop.bit = (static_cast<std::size_t>(in - loop.input) * 8) - (count & 63);
  loop.output_size = static_cast<std::size_t>(out - out_begin);
  return stop;
}

}  // namespace

Inflater::Inflater(const ByteSource& compressed, std::uint64_t start_bit, Bytes window)
    : compressed_(&compressed),
      input_(std::min<std::uint64_t>(input_buffer_size, compressed.size()) + input_lookahead),
      // Small members are many, so their buffers are small too.
      output_(std::min<std::uint64_t>(output_buffer_size,
                                      deflate_window + 1024 + (compressed.size() * 8)) +
              output_slack) {
  restart(start_bit, window);
}

void Inflater::restart(std::uint64_t start_bit, Bytes window) {
  bit_ = start_bit;
  block_ = Block::none;
  last_block_ = false;
  window = window.last(std::min(window.size(), deflate_window));
  copy_bytes(window, output_);
  output_size_ = window.size();
}

Bytes Inflater::window() const {
  return Bytes(output_).first(output_size_).last(std::min(output_size_, deflate_window));
}

Bytes Inflater::next() {
  if (output_size_ + output_slack >= output_.size()) {
    std::memmove(output_.data(), window().data(), deflate_window);
    output_size_ = deflate_window;
  }
  const std::size_t start = output_size_;
  if (block_ == Block::none) read_block_header();
  if (bit_ <= compressed_->size() * 8) {
    buffer_input();
    if (block_ == Block::stored) {
      copy_stored();
    } else {
      decode_coded();
    }
  }
  if (bit_ > compressed_->size() * 8) fail("it ends in the middle of a block");
  return Bytes(output_).subspan(start, output_size_ - start);
}

// Afterwards input_lookahead bytes from the position can be read; those past the end are zero.
void Inflater::buffer_input() {
  const std::uint64_t byte = std::min(bit_ / 8, compressed_->size());
  const std::uint64_t end = input_offset_ + input_size_;
  if (byte >= input_offset_ && (byte + input_lookahead <= end || end == compressed_->size()))
    return;
  input_offset_ = byte;
  input_size_ = std::min<std::uint64_t>(input_buffer_size, compressed_->size() - byte);
  compressed_->read(byte, std::span(input_).first(input_size_));
  std::ranges::fill(std::span(input_).subspan(input_size_, input_lookahead), 0);
}

std::uint64_t Inflater::peek() const {
  return load_word(&input_[(bit_ / 8) - input_offset_]) >> (bit_ % 8);
}

unsigned Inflater::take(unsigned count) {
  const auto value = static_cast<unsigned>(peek() & ((1U << count) - 1));
  bit_ += count;
  return value;
}

void Inflater::read_block_header() {
  if (bit_ >= compressed_->size() * 8) fail("it ends before its last block");
  buffer_input();
  last_block_ = take(1) != 0;
  switch (take(2)) {
    case 0:
      bit_ = (bit_ + 7) / 8 * 8;
      stored_left_ = take(16);
      if ((take(16) ^ stored_left_) != 0xFFFF) fail("a stored block has two different lengths");
      block_ = Block::stored;
      return;
    case 1:
      use_fixed_codes();
      break;
    case 2:
      if (!read_dynamic_codes()) fail("a block has an impossible Huffman code");
      break;
    default:
      fail("a block has the reserved type 3");
  }
  block_ = Block::coded;
}

bool Inflater::could_start_block(std::uint64_t bit) {
  if ((bit / 8) + input_lookahead > compressed_->size()) return false;
  bit_ = bit;
  buffer_input();
  const unsigned kind = take(3);
  if (kind == 0b100) return read_dynamic_codes();
  // Only a stored block that follows another has one possible start: a zero byte.
  if (kind != 0 || bit % 8 != 0 || take(5) != 0) return false;
  const unsigned length = take(16);
  return length != 0 && (take(16) ^ length) == 0xFFFF;
}

bool Inflater::read_dynamic_codes() {
  const unsigned litlen_count = take(5) + 257;
  const unsigned distance_count = take(5) + 1;
  const unsigned precode_count = take(4) + 4;
  if (litlen_count > 286 || distance_count > 30) return false;

  std::array<std::uint8_t, 19> precode_lengths{};
  for (const std::uint8_t symbol : std::span(precode_order).first(precode_count)) {
    precode_lengths.at(symbol) = static_cast<std::uint8_t>(take(3));
  }
  std::array<std::uint32_t, 1U << precode_bits> precode;
  if (!huffman::build_table(precode_lengths, precode_meanings, precode_bits, precode)) return false;

  std::array<std::uint8_t, 286 + 30> lengths{};
  const unsigned total = litlen_count + distance_count;
  for (unsigned filled = 0; filled < total;) {
    const std::uint32_t entry = precode.at(peek() % precode.size());
    if ((entry & huffman::invalid_flag) != 0) return false;
    bit_ += entry & 63;
    const auto symbol = static_cast<std::uint8_t>(entry >> 16);
    if (symbol < 16) {
      lengths.at(filled++) = symbol;
      continue;
    }
    if (symbol == 16 && filled == 0) return false;
    const std::uint8_t length = symbol == 16 ? lengths.at(filled - 1) : 0;
    const unsigned repeat = symbol == 18 ? 11 + take(7) : 3 + take(symbol - 14U);
    if (repeat > total - filled) return false;
    std::ranges::fill(std::span(lengths).subspan(filled, repeat), length);
    filled += repeat;
  }
  fixed_codes_loaded_ = false;
  const Bytes all(lengths);
  return lengths[end_of_block_symbol] != 0 &&
         huffman::build_table(all.first(litlen_count), litlen_meanings, litlen_bits,
                              litlen_table_) &&
         huffman::build_table(all.subspan(litlen_count, distance_count), distance_meanings,
                              distance_bits, distance_table_);
}

void Inflater::use_fixed_codes() {
  if (fixed_codes_loaded_) return;
  std::array<std::uint8_t, 288> litlen{};
  litlen.fill(8);
  std::ranges::fill(std::span(litlen).subspan(144, 112), 9);
  std::ranges::fill(std::span(litlen).subspan(256, 24), 7);
  std::array<std::uint8_t, 32> distance{};
  distance.fill(5);
  fixed_codes_loaded_ =
      huffman::build_table(litlen, litlen_meanings, litlen_bits, litlen_table_) &&
      huffman::build_table(distance, distance_meanings, distance_bits, distance_table_);
}

void Inflater::copy_stored() {
  const std::size_t from = (bit_ / 8) - input_offset_;
  if (stored_left_ > 0 && from == input_size_) fail("it ends in the middle of a block");
  const std::size_t count =
      std::min({stored_left_, input_size_ - from, output_.size() - output_slack - output_size_});
  std::memcpy(&output_[output_size_], &input_[from], count);
  output_size_ += count;
  bit_ += count * 8;
  stored_left_ -= count;
  if (stored_left_ == 0) block_ = Block::none;
}

void Inflater::decode_coded() {
  // The loop reads a word ahead, so at the very end it must be let into the zero padding.
  const bool at_end = input_offset_ + input_size_ == compressed_->size();
  SymbolLoop loop{.litlen = litlen_table_.data(),
                  .distances = distance_table_.data(),
                  .input = input_.data(),
                  .input_limit = at_end ? input_size_ + input_slack : input_size_ - input_slack,
                  .bit = bit_ - (input_offset_ * 8),
                  .output = output_.data(),
                  .output_limit = output_.size() - output_slack,
                  .output_size = output_size_};
  const auto stop = decode_symbols(loop);
  bit_ = (input_offset_ * 8) + loop.bit;
  output_size_ = loop.output_size;
  if (stop == SymbolLoop::Stop::bad_code) fail("a block uses a code that it does not define");
  if (stop == SymbolLoop::Stop::bad_distance) fail("a match starts before the data does");
  if (stop == SymbolLoop::Stop::end_of_block) block_ = Block::none;
}

}  // namespace kw
