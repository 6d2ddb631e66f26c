#include "format/zip/zip_member.h"

#include <libdeflate.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "format/deflate/inflate.h"

namespace kw {
namespace {

constexpr std::uint64_t stored_piece = std::uint64_t{256} << 10;
constexpr std::size_t recent_bytes = std::size_t{2} << 20;
constexpr std::size_t recent_pieces = 256;
constexpr std::uint64_t checkpoints_per_archive = 1024;
constexpr std::uint64_t closest_checkpoints = std::uint64_t{512} << 10;

DeflateWalk walk_stored(const ByteSource& data, const ByteSink& sink) {
  DeflateWalk walk{.size = data.size(), .end_bit = data.size() * 8, .finished = true};
  ByteBuffer piece;
  for (std::uint64_t at = 0; at < data.size(); at += piece.size()) {
    piece.resize(std::min(stored_piece, data.size() - at));
    data.read(at, piece);
    walk.crc = libdeflate_crc32(walk.crc, piece.data(), piece.size());
    if (sink) sink(piece);
  }
  return walk;
}

}  // namespace

Splice splice_of(const ZipReader& zip, const ZipEntry& entry, std::span<const Checkpoint> index) {
  return {[&zip, &entry, index] { return std::make_unique<MemberSource>(zip, entry, index); },
          entry.size};
}

std::uint64_t checkpoint_spacing(const ZipReader& zip) {
  return std::max(closest_checkpoints, zip.total_size() / checkpoints_per_archive);
}

void require_whole_member(const ZipEntry& entry, const DeflateWalk& walk) {
  const auto fail = [](const std::string& cause) {
    throw Error("it is damaged", cause, "download or build the wheel again");
  };
  if (walk.size != entry.size) fail(format("it holds {} bytes, not {}", walk.size, entry.size));
  if (walk.crc != entry.crc) fail("its CRC is wrong");
  if (align_up(walk.end_bit, 8) / 8 != entry.compressed_size) {
    fail("other bytes follow its compressed data");
  }
}

Error member_error(const ZipReader& zip, const ZipEntry& entry, const Error& error) {
  return error.within(format("cannot read {} in {}", entry.name, zip.path().filename()));
}

DeflateIndex stream_member(const ZipReader& zip, const ZipEntry& entry, const ByteSink& sink) {
  try {
    const SliceSource data = zip.compressed_data(entry);
    const WalkLimits limits{.max_size = entry.size, .spacing = checkpoint_spacing(zip)};
    // Some archivers mark an empty member as deflated, and write no stream.
    DeflateWalk walk = entry.deflated && data.size() > 0 ? walk_deflate(data, {}, limits, sink)
                                                         : walk_stored(data, sink);
    require_whole_member(entry, walk);
    return std::move(walk.checkpoints);
  } catch (const Error& error) {
    throw member_error(zip, entry, error);
  }
}

std::string read_member(const ZipReader& zip, const ZipEntry& entry, std::uint64_t limit) {
  if (entry.size > limit) {
    throw member_error(zip, entry,
                       Error(format("it holds {}", format_size(entry.size)),
                             format("the limit for such a file is {} MiB", limit >> 20)));
  }
  std::string text;
  text.reserve(entry.size);
  stream_member(zip, entry, [&](Bytes piece) { text += text_of(piece); });
  return text;
}

MemberSource::MemberSource(const ZipReader& zip, const ZipEntry& entry,
                           std::span<const Checkpoint> index)
    : compressed_(zip.compressed_data(entry)),
      size_(entry.size),
      deflated_(entry.deflated),
      index_(index) {}

MemberSource::~MemberSource() = default;

void MemberSource::read_within(std::uint64_t offset, std::span<std::uint8_t> out) const {
  if (!deflated_) return compressed_.read(offset, out);
  while (!out.empty()) {
    const Piece& piece = piece_at(offset);
    const Bytes available = Bytes(piece.bytes).subspan(offset - piece.offset);
    const std::size_t count = std::min(available.size(), out.size());
    copy_bytes(available.first(count), out);
    out = out.subspan(count);
    offset += count;
  }
}

const MemberSource::Piece& MemberSource::piece_at(std::uint64_t offset) const {
  for (const Piece& piece : recent_) {
    if (offset >= piece.offset && offset - piece.offset < piece.bytes.size()) return piece;
  }
  const Checkpoint start;
  const auto after = std::ranges::upper_bound(index_, offset, {}, &Checkpoint::offset);
  const Checkpoint& nearest = after == index_.begin() ? start : *(after - 1);
  if (!inflater_) inflater_ = std::make_unique<Inflater>(compressed_);
  if (offset < position_ || nearest.offset > position_) {
    inflater_->restart(nearest.bit, nearest.window);
    position_ = nearest.offset;
  }
  while (position_ <= offset) {
    if (inflater_->finished()) throw Error("it is damaged", "it is shorter than its stated size");
    const Bytes bytes = inflater_->next();
    position_ += bytes.size();
    if (bytes.empty() || position_ + recent_bytes <= offset) continue;
    while (recent_size_ > recent_bytes || recent_.size() > recent_pieces) {
      recent_size_ -= recent_.front().bytes.size();
      recent_.pop_front();
    }
    recent_.push_back({position_ - bytes.size(), {bytes.begin(), bytes.end()}});
    recent_size_ += bytes.size();
  }
  return recent_.back();
}

}  // namespace kw
