// Verifies many ZIP members on all cores, sharing each large one among them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/sha256.h"
#include "format/deflate/deflate_index.h"
#include "format/elf/elf.h"
#include "format/zip/zip_reader.h"

namespace kw {

struct MemberScan {
  DeflateIndex index;  // for MemberSource; the same whatever the number of threads
  std::optional<ElfIdentity> elf;
  // Absent for a member that was read in parts: SHA-256 cannot be split.
  std::optional<Digest> sha256;
};

// Members with at least twice this many compressed bytes are read in parts.
inline constexpr std::uint64_t scan_part_size = std::uint64_t{8} << 20;

// One result for each entry. Throws, naming the member, if one has the wrong size or CRC.
std::vector<MemberScan> scan_members(const ZipReader& zip, std::span<const ZipEntry* const> entries,
                                     unsigned threads);

}  // namespace kw
