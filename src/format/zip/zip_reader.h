// The directory of a ZIP file, validated so that every member is safe to read and to install.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/byte_source.h"

namespace kw {

// An archive beyond these is refused unread. The largest real wheels hold some 50,000 members,
// and expand about fourfold to under 10 GiB.
struct ZipLimits {
  static constexpr std::uint64_t most_members = 1'000'000;
  static constexpr std::uint64_t largest_member = std::uint64_t{64} << 30;
  static constexpr std::uint64_t largest_total = std::uint64_t{256} << 30;
  // Contents larger than free_expansion may be at most most_expansion times the archive's size.
  static constexpr std::uint64_t free_expansion = std::uint64_t{16} << 30;
  static constexpr std::uint64_t most_expansion = 100;
};

struct ZipEntry {
  std::string name;
  std::uint64_t size = 0;
  std::uint64_t compressed_size = 0;
  std::uint32_t crc = 0;
  bool deflated = true;  // otherwise stored
  std::uint16_t flags = 0;
  std::uint32_t dos_time = 0;
  std::uint16_t version_made_by = 0;
  std::uint16_t internal_attributes = 0;
  std::uint32_t external_attributes = 0;
  ByteBuffer local_extra;
  ByteBuffer central_extra;
  std::uint64_t header_offset = 0;
  std::uint64_t data_offset = 0;

  bool is_folder() const { return name.ends_with('/'); }
  bool has_data_descriptor() const;
  // Type and permissions, as in stat(2); 0 where the archiver recorded none.
  std::uint32_t mode() const { return external_attributes >> 16; }
};

// Things that installers accept but PyPI does not. Data descriptors are noted in each entry.
struct ZipOddities {
  std::uint64_t unowned_bytes = 0;  // before, between or after the archive's records
  bool has_member_comments = false;
};

// Threads may share one reader. zip_member.h reads the members' contents.
class ZipReader {
 public:
  // Throws Error, naming the member, for an unsafe or repeated name, overlapping or contradictory
  // records, encryption, a method other than store and deflate, or a size beyond the limits.
  explicit ZipReader(const fs::path& path);

  const fs::path& path() const { return file_.file().path(); }
  const FileSource& file() const { return file_; }
  // In the directory's order.
  const std::vector<ZipEntry>& entries() const { return entries_; }
  const ZipEntry* find(std::string_view name) const;
  const ZipOddities& oddities() const { return oddities_; }
  // The size of all members, uncompressed.
  std::uint64_t total_size() const { return total_size_; }

  SliceSource compressed_data(const ZipEntry& entry) const {
    return {file_, entry.data_offset, entry.compressed_size};
  }

 private:
  void index_names();

  FileSource file_;
  std::vector<ZipEntry> entries_;
  std::vector<const ZipEntry*> by_name_;
  ZipOddities oddities_;
  std::uint64_t total_size_ = 0;
};

// Throws unless `name` is a relative path that stays inside the folder it is unpacked into.
void require_safe_member_name(std::string_view name);

}  // namespace kw
