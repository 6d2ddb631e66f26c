#include "format/deflate/deflate.h"

#include <libdeflate.h>

#include <algorithm>
#include <memory>

#include "format/deflate/inflate.h"

namespace kw {
namespace {

constexpr int usual_level = 6;
// The unit in which the effort is chosen.
constexpr std::size_t stretch_size = std::size_t{32} << 10;
constexpr std::size_t longest_stored_block = 0xFFFF;

// Appends to a buffer whose last byte may be partly used.
class BitWriter {
 public:
  BitWriter(ByteBuffer& out, std::uint64_t bits_used) : out_(&out), phase_(bits_used % 8) {
    if (phase_ != 0) out.back() &= static_cast<std::uint8_t>((1U << phase_) - 1);
  }
  unsigned phase() const { return phase_; }
  void put(unsigned value, unsigned count) {
    for (unsigned i = 0; i < count; ++i, phase_ = (phase_ + 1) % 8) {
      if (phase_ == 0) out_->push_back(0);
      out_->back() |= static_cast<std::uint8_t>(((value >> i) & 1) << phase_);
    }
  }

 private:
  ByteBuffer* out_;
  unsigned phase_;
};

void put_stored_block(ByteBuffer& out, std::uint64_t bits_used, Bytes data) {
  BitWriter(out, bits_used).put(0, 3);
  const auto length = static_cast<std::uint16_t>(data.size());
  append(out, bytes_of_record(std::array{length, static_cast<std::uint16_t>(~length)}));
  append(out, data);
}

// A stored block, even an empty one, ends on a byte boundary.
void align_to_byte(ByteBuffer& out, std::uint64_t bits_used) {
  if (bits_used % 8 != 0) put_stored_block(out, bits_used, {});
}

// 95 bits. Every code in it has two symbols of one bit, as the strictest decoders demand.
void put_empty_dynamic_block(BitWriter& bits) {
  bits.put(0b100, 3);
  bits.put(0, 5);   // 257 literal and length codes
  bits.put(1, 5);   // 2 distance codes
  bits.put(15, 4);  // 19 precode lengths, in which the 3rd is "zeros" and the 18th "length 1"
  for (unsigned place = 1; place <= 19; ++place) bits.put(place == 3 || place == 18 ? 1 : 0, 3);
  bits.put(0, 1);  // literal 0
  for (const unsigned zeros : {138U, 117U}) bits.put(1 | ((zeros - 11) << 1), 8);
  bits.put(0, 3);  // end of block, and both distances
  bits.put(1, 1);  // the block's only symbol: its end
}

// Whether byte values are so evenly spread that a Huffman code would gain under half a percent.
bool is_flat(Bytes data) {
  // A quarter of the bytes tell as much as all of them.
  constexpr std::size_t sample = 64;
  std::array<std::uint32_t, 256> counts{};
  std::uint64_t total = 0;
  for (std::size_t at = 0; at + sample <= data.size(); at += 4 * sample, total += sample) {
    for (const std::uint8_t value : data.subspan(at, sample)) ++counts[value];
  }
  std::uint64_t equal_pairs = 0;
  for (const std::uint64_t count : counts) equal_pairs += count * (count - 1);
  // In noise one pair in 256 is equal. Whole numbers make every machine decide alike.
  return equal_pairs * 256 * 100 < total * total * 108;
}

// Flat data can still repeat, as when a library holds one compressed kernel twice. Samples the
// places that start with one byte value, so that both copies are sampled at the same places.
class RepeatProbe {
 public:
  bool finds_repeats(Bytes data, std::size_t from, std::size_t to) {
    const std::string_view text = text_of(data).substr(0, to);
    unsigned samples = 0;
    unsigned repeats = 0;
    for (std::size_t at = text.find('k', from); at < to; at = text.find('k', at + 1)) {
      const std::string_view sample = text.substr(at, 8);
      std::size_t& seen = latest_[std::hash<std::string_view>()(sample) % latest_.size()];
      repeats += seen < at && at - seen <= deflate_window && text.substr(seen, 8) == sample;
      ++samples;
      seen = at;
    }
    return repeats * 32 > samples;
  }

 private:
  std::array<std::size_t, 1024> latest_{};
};

// One flag for each stretch. Most device code is compressed already, and searching it for matches
// would take most of the time and gain nothing.
std::vector<bool> worth_compressing(Bytes data) {
  std::vector<bool> worth;
  RepeatProbe probe;
  for (std::size_t at = 0; at < data.size(); at += stretch_size) {
    const Bytes stretch = data.subspan(at, std::min(stretch_size, data.size() - at));
    const bool flat = is_flat(stretch);
    const bool repeats = flat && probe.finds_repeats(data, at, at + stretch.size());
    // What is repeated may lie in the stretch before.
    if (repeats && !worth.empty()) worth.back() = true;
    worth.push_back(!flat || repeats);
  }
  return worth;
}

void store(ByteBuffer& out, Bytes data) {
  for (std::size_t at = 0; at < data.size(); at += longest_stored_block) {
    put_stored_block(out, 0, data.subspan(at, std::min(longest_stored_block, data.size() - at)));
  }
}

// libdeflate only makes whole streams. Decoding one finds its last block, to unmark it.
void compress(ByteBuffer& out, Bytes data, libdeflate_compressor* compressor) {
  const std::size_t start = out.size();
  const std::size_t room = libdeflate_deflate_compress_bound(compressor, data.size());
  out.resize(start + room);
  out.resize(start +
             libdeflate_deflate_compress(compressor, data.data(), data.size(), &out[start], room));

  const MemorySource stream(Bytes(out).subspan(start));
  Inflater inflater(stream);
  std::uint64_t last_block = 0;
  while (!inflater.finished()) {
    if (inflater.at_block_boundary()) last_block = inflater.bit_position();
    inflater.next();
  }
  out[start + (last_block / 8)] ^= static_cast<std::uint8_t>(1U << (last_block % 8));
  align_to_byte(out, inflater.bit_position());
}

}  // namespace

ByteBuffer deflate_piece(Bytes data, std::optional<int> level) {
  const std::size_t stretches = align_up(data.size(), stretch_size) / stretch_size;
  const std::vector<bool> worth =
      level ? std::vector<bool>(stretches, *level > 0) : worth_compressing(data);
  std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      nullptr, libdeflate_free_compressor);

  ByteBuffer out;
  out.reserve(data.size() + (data.size() / 64));
  for (std::size_t first = 0, end = 0; first < stretches; first = end) {
    while (end < stretches && worth[end] == worth[first]) ++end;
    const Bytes run =
        data.first(std::min(end * stretch_size, data.size())).subspan(first * stretch_size);
    if (!worth[first]) {
      store(out, run);
      continue;
    }
    if (!compressor) compressor.reset(libdeflate_alloc_compressor(level.value_or(usual_level)));
    if (!compressor) throw std::bad_alloc();
    compress(out, run, compressor.get());
  }
  return out;
}

ByteBuffer reuse_blocks(const ByteSource& stream, std::uint64_t from_bit, std::uint64_t to_bit) {
  // Stored blocks are padded to the stream's byte boundaries, so the bits cannot be shifted.
  // Empty blocks are put in front instead, until the first real one starts at the same bit.
  const unsigned phase = from_bit % 8;
  ByteBuffer out;
  BitWriter filler(out, 0);
  if (phase % 2 != 0) put_empty_dynamic_block(filler);
  while (filler.phase() != phase) filler.put(0b010, 10);

  const std::size_t shared = phase == 0 ? out.size() : out.size() - 1;
  const std::uint8_t filler_bits = phase == 0 ? 0 : out.back();
  const std::size_t size = (align_up(to_bit, 8) / 8) - (from_bit / 8);
  out.reserve(shared + size + 8);
  out.resize(shared + size);
  stream.read(from_bit / 8, std::span(out).subspan(shared));
  out[shared] = static_cast<std::uint8_t>((out[shared] >> phase << phase) | filler_bits);
  align_to_byte(out, to_bit);
  return out;
}

}  // namespace kw
