// Writes members into a new archive on all cores, compressing as little as it can.
//
// An unchanged member is copied still compressed. An edited one reuses every compressed block that
// the edit cannot reach. The output does not depend on the number of threads.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "base/sha256.h"
#include "format/deflate/deflate_index.h"
#include "format/file_edit.h"
#include "format/splice.h"
#include "format/zip/zip_writer.h"

namespace kw {

struct OutputMember {
  // The name, time and attributes to write. Sizes and CRC are worked out.
  ZipEntry entry;

  // The contents come from one of: a member of the input archive, a file, or nothing but the edit.
  const ZipEntry* member = nullptr;
  std::span<const Checkpoint> index;
  std::shared_ptr<const ByteSource> file;
  // Without one, `member` is copied.
  std::optional<FileEdit> edit;

  // Filled in for a member that has an edit.
  std::optional<Digest> sha256;

  void set_text(std::string_view text);
  void set_contents(const Splice& contents);
  std::uint64_t size() const { return edit ? edit->size() : member->size; }
};

// With a `level`, no block is reused.
void write_members(const ZipReader& input, std::span<OutputMember> members, ZipWriter& writer,
                   std::optional<int> level, unsigned threads);

}  // namespace kw
