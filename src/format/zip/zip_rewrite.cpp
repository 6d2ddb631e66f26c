#include "format/zip/zip_rewrite.h"

#include <libdeflate.h>
#include <zlib.h>

#include "base/pipeline.h"
#include "format/deflate/deflate.h"
#include "format/deflate/inflate.h"
#include "format/zip/zip_member.h"

namespace kw {
namespace {

// Each piece starts with an empty window, which at this size costs about a thousandth.
constexpr std::uint64_t usual_piece_size = std::uint64_t{1} << 20;
constexpr std::uint64_t largest_piece = std::uint64_t{16} << 20;
constexpr std::uint64_t bytes_in_flight = std::uint64_t{80} << 20;

struct Piece {
  OutputMember* owner = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  // Where decoding the original starts. If a checkpoint ends the piece too, its blocks are reused.
  const Checkpoint* from = nullptr;
  const Checkpoint* reuse_until = nullptr;
  // It lies far from any checkpoint, and is read by carrying on from the piece before.
  bool sequential = false;

  bool is_last() const { return offset + size == owner->size(); }
};

struct PieceBytes {
  ByteBuffer plain;
  ByteBuffer compressed;
  std::uint32_t crc = 0;
};

void cut_evenly(std::vector<Piece>& pieces, Piece whole) {
  const std::uint64_t end = whole.offset + whole.size;
  do {
    whole.size = std::min(usual_piece_size, end - whole.offset);
    pieces.push_back(whole);
    whole.offset += whole.size;
  } while (whole.offset < end);
}

void cut_member(std::vector<Piece>& pieces, OutputMember& member, bool may_reuse) {
  if (!member.edit) return pieces.push_back({.owner = &member, .size = member.size()});
  const FileEdit& edit = *member.edit;
  const bool in_stream = member.member != nullptr && member.member->deflated;
  if (member.index.empty() || edit.size() == 0) {
    return cut_evenly(pieces, {.owner = &member, .size = edit.size(), .sequential = in_stream});
  }
  for (std::size_t i = 0; i < member.index.size() && member.index[i].offset < edit.size(); ++i) {
    const Checkpoint* next = i + 1 < member.index.size() ? &member.index[i + 1] : nullptr;
    const std::uint64_t start = member.index[i].offset;
    const std::uint64_t end = next != nullptr ? std::min(next->offset, edit.size()) : edit.size();
    Piece piece{.owner = &member, .offset = start, .size = end - start, .from = &member.index[i]};
    if (piece.size > largest_piece) {
      piece.sequential = true;
      cut_evenly(pieces, piece);
    } else if (piece.size > 0) {
      const std::uint64_t reach = start - std::min<std::uint64_t>(start, deflate_window);
      if (may_reuse && next != nullptr && !edit.touches(reach, next->offset)) {
        piece.reuse_until = next;
      }
      pieces.push_back(piece);
    }
  }
}

class Rewriter {
 public:
  Rewriter(const ZipReader& input, ZipWriter& writer, std::optional<int> level)
      : input_(&input), writer_(&writer), level_(level) {}

  void start(const Piece& piece, PieceBytes& bytes) {
    if (!piece.sequential) return;
    if (streamed_ != piece.owner) {
      streamed_ = piece.owner;
      stream_.emplace(*input_, *piece.owner->member, piece.owner->index);
    }
    read(piece, *stream_, bytes);
  }

  void work(const Piece& piece, PieceBytes& bytes) const {
    const OutputMember& owner = *piece.owner;
    if (!owner.edit) return;
    if (owner.file) {
      read(piece, *owner.file, bytes);
    } else if (owner.member == nullptr) {
      read(piece, MemorySource({}), bytes);
    } else if (!piece.sequential) {
      read(piece, MemberSource(*input_, *owner.member, owner.index), bytes);
    }
    bytes.crc = libdeflate_crc32(0, bytes.plain.data(), bytes.plain.size());
    if (piece.reuse_until != nullptr) {
      bytes.compressed = reuse_blocks(input_->compressed_data(*owner.member), piece.from->bit,
                                      piece.reuse_until->bit);
    } else if (owner.entry.deflated) {
      bytes.compressed = deflate_piece(bytes.plain, level_);
    }
  }

  void hash(const Piece& piece, const PieceBytes& bytes) {
    if (!piece.owner->edit) return;
    if (piece.offset == 0) hash_ = Sha256();
    hash_.update(text_of(bytes.plain));
    if (piece.is_last()) piece.owner->sha256 = hash_.digest();
  }

  void write(const Piece& piece, const PieceBytes& bytes) {
    const OutputMember& owner = *piece.owner;
    if (piece.offset == 0) {
      writer_->begin_member(owner.entry);
      crc_ = 0;
    }
    if (!owner.edit) {
      writer_->copy(input_->file(), owner.member->data_offset, owner.member->compressed_size);
      return writer_->end_member(owner.member->crc);
    }
    writer_->write(owner.entry.deflated ? bytes.compressed : bytes.plain);
    crc_ = crc32_combine(crc_, bytes.crc, static_cast<z_off_t>(piece.size));
    if (!piece.is_last()) return;
    if (owner.entry.deflated) writer_->write(deflate_end);
    writer_->end_member(static_cast<std::uint32_t>(crc_));
  }

 private:
  static void read(const Piece& piece, const ByteSource& original, PieceBytes& bytes) {
    bytes.plain.resize(piece.size);
    piece.owner->edit->read(original, piece.offset, bytes.plain);
  }

  const ZipReader* input_;
  ZipWriter* writer_;
  std::optional<int> level_;
  // Each of these belongs to one of the pipeline's ordered steps.
  const OutputMember* streamed_ = nullptr;
  std::optional<MemberSource> stream_;
  Sha256 hash_;
  uLong crc_ = 0;
};

}  // namespace

void OutputMember::set_text(std::string_view text) {
  member = nullptr;
  index = {};
  edit.emplace().write(0, bytes_of(text));
}

void OutputMember::set_contents(const Splice& contents) {
  member = nullptr;
  index = {};
  file = contents.share();
  edit.emplace(contents.size());
  entry.deflated = true;
}

void write_members(const ZipReader& input, std::span<OutputMember> members, ZipWriter& writer,
                   std::optional<int> level, unsigned threads) {
  std::vector<Piece> pieces;
  for (OutputMember& member : members) {
    member.entry.size = member.size();
    member.entry.compressed_size = member.edit ? 0 : member.member->compressed_size;
    cut_member(pieces, member, /*may_reuse=*/!level);
  }
  std::uint64_t largest = usual_piece_size;
  for (const Piece& piece : pieces) {
    if (piece.owner->edit) largest = std::max(largest, piece.size);
  }

  // A piece is held both plain and compressed. The slots keep their buffers between pieces.
  std::vector<PieceBytes> slots(
      std::min(bytes_in_flight / (2 * largest), std::uint64_t{4} * (threads + 1)));
  Rewriter rewriter(input, writer, level);
  const auto step = [&](auto method) {
    return [&, method](std::size_t i) { (rewriter.*method)(pieces[i], slots[i % slots.size()]); };
  };
  run_pipeline({.items = pieces.size(),
                .window = slots.size(),
                .start = step(&Rewriter::start),
                .work = step(&Rewriter::work),
                .consumers = {step(&Rewriter::hash), step(&Rewriter::write)}},
               threads);
}

}  // namespace kw
