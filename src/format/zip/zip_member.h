// The contents of one ZIP member, in bounded memory: as a verified stream, or at any offset.
#pragma once

#include <deque>
#include <memory>
#include <string>

#include "base/error.h"
#include "format/deflate/deflate_index.h"
#include "format/splice.h"
#include "format/zip/zip_reader.h"

namespace kw {

class Inflater;

// Gives the whole member to `sink`, and throws if its size or CRC is wrong. The result lets a
// MemberSource seek. The indexes of all of an archive's members fit in about 32 MiB.
DeflateIndex stream_member(const ZipReader& zip, const ZipEntry& entry, const ByteSink& sink);

// A small member, whole and verified. Throws if it is larger than `limit`.
std::string read_member(const ZipReader& zip, const ZipEntry& entry, std::uint64_t limit);

// A member as a ByteSource, for one thread. Reading forwards inflates each byte once. Any other
// read resumes at the nearest checkpoint of `index`, or without one at the member's start.
// It does not check the CRC: stream_member and scan_members do.
class MemberSource final : public ByteSource {
 public:
  // `index` must outlive this.
  MemberSource(const ZipReader& zip, const ZipEntry& entry, std::span<const Checkpoint> index = {});
  ~MemberSource() override;

  std::uint64_t size() const override { return size_; }

 private:
  struct Piece {
    std::uint64_t offset = 0;
    ByteBuffer bytes;
  };

  void read_within(std::uint64_t offset, std::span<std::uint8_t> out) const override;
  const Piece& piece_at(std::uint64_t offset) const;

  SliceSource compressed_;
  std::uint64_t size_;
  bool deflated_;
  std::span<const Checkpoint> index_;
  mutable std::unique_ptr<Inflater> inflater_;
  mutable std::uint64_t position_ = 0;
  // The latest output, since parsers often step back a little.
  mutable std::deque<Piece> recent_;
  mutable std::size_t recent_size_ = 0;
};

// All three must outlive the result.
Splice splice_of(const ZipReader& zip, const ZipEntry& entry, std::span<const Checkpoint> index);

// How much output lies between an archive's checkpoints.
std::uint64_t checkpoint_spacing(const ZipReader& zip);

// Throws unless a walk over the whole member found what the directory promises.
void require_whole_member(const ZipEntry& entry, const DeflateWalk& walk);

// `error`, as a fault of this member of this archive.
Error member_error(const ZipReader& zip, const ZipEntry& entry, const Error& error);

}  // namespace kw
