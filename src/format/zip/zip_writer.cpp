#include "format/zip/zip_writer.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "format/zip/zip_records.h"

namespace kw {
namespace {

constexpr std::uint16_t unicode_path_extra_id = 0x7075;
constexpr std::uint64_t copy_buffer = std::uint64_t{1} << 20;

std::uint32_t narrow(std::uint64_t value) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(value, zip::see_zip64));
}

// The local header is sized before the compressed size is known, and deflate may expand a little.
bool has_wide_sizes(const ZipEntry& entry) {
  return std::max(entry.size + (entry.size / 64), entry.compressed_size) >= zip::see_zip64;
}

void append_extra(ByteBuffer& extra, std::uint16_t id, Bytes data) {
  append(extra, bytes_of_record(zip::ExtraHeader{id, static_cast<std::uint16_t>(data.size())}));
  append(extra, data);
}

// Also drops a field's repeats, which PyPI refuses.
void drop_extras(ZipEntry& entry, const std::set<std::uint16_t>& ids) {
  for (ByteBuffer* extra : {&entry.local_extra, &entry.central_extra}) {
    std::set<std::uint16_t> unwanted = ids;
    ByteBuffer kept;
    zip::for_each_extra(*extra, [&](std::uint16_t id, Bytes data) {
      if (unwanted.insert(id).second) append_extra(kept, id, data);
    });
    *extra = std::move(kept);
  }
}

ByteBuffer with_zip64(const std::vector<std::uint64_t>& values, Bytes others) {
  ByteBuffer extra;
  if (!values.empty()) {
    append_extra(extra, zip::zip64_extra_id, bytes_of_records<std::uint64_t>(values));
  }
  append(extra, others);
  return extra;
}

zip::MemberFields fields_of(const ZipEntry& entry, bool wide, Bytes extra) {
  if (std::max(entry.name.size(), extra.size()) > 0xFFFF) {
    throw Error(format("the header of member {} is too long", entry.name));
  }
  const bool zip64 = wide || entry.header_offset >= zip::see_zip64;
  return {.version_needed = static_cast<std::uint16_t>(zip64 ? 45 : 20),
          .flags = static_cast<std::uint16_t>(entry.flags & ~zip::flag_data_descriptor),
          .method = entry.deflated ? zip::method_deflate : zip::method_store,
          .dos_time = entry.dos_time,
          .crc = entry.crc,
          .compressed_size = wide ? zip::see_zip64 : narrow(entry.compressed_size),
          .size = wide ? zip::see_zip64 : narrow(entry.size),
          .name_length = static_cast<std::uint16_t>(entry.name.size()),
          .extra_length = static_cast<std::uint16_t>(extra.size())};
}

}  // namespace

void ZipWriter::begin_member(const ZipEntry& entry) {
  member_ = entry;
  // A second name in an extra field would outlive a renaming.
  drop_extras(member_, {zip::zip64_extra_id, unicode_path_extra_id});
  member_.header_offset = position_;
  position_ += sizeof(zip::LocalHeader) + member_.name.size() + member_.local_extra.size();
  if (has_wide_sizes(member_)) position_ += sizeof(zip::ExtraHeader) + 16;
  member_.data_offset = position_;
}

void ZipWriter::write(Bytes compressed) {
  out_->write_at(position_, text_of(compressed));
  position_ += compressed.size();
}

void ZipWriter::copy(const FileSource& from, std::uint64_t offset, std::uint64_t size) {
  while (size > 0) {
    auto source = static_cast<off_t>(offset);
    auto target = static_cast<off_t>(position_);
    const ssize_t copied =
        copy_file_range(from.file().descriptor(), &source, out_->descriptor(), &target, size, 0);
    const std::uint64_t count = copied > 0 ? copied : std::min(size, copy_buffer);
    if (copied > 0) {
      position_ += count;
    } else {
      // Across file systems, or on a real fault, which then gets its message.
      write(from.read_bytes(offset, count));
    }
    offset += count;
    size -= count;
  }
}

void ZipWriter::end_member(std::uint32_t crc) {
  const bool wide = has_wide_sizes(member_);
  member_.crc = crc;
  member_.compressed_size = position_ - member_.data_offset;
  std::vector<std::uint64_t> wide_values;
  if (wide) wide_values = {member_.size, member_.compressed_size};

  const ByteBuffer local_extra = with_zip64(wide_values, member_.local_extra);
  ByteBuffer local;
  append(local, bytes_of_record(zip::LocalHeader{.member = fields_of(member_, wide, local_extra)}));
  append(local, bytes_of(member_.name));
  append(local, local_extra);
  out_->write_at(member_.header_offset, text_of(local));

  if (member_.header_offset >= zip::see_zip64) wide_values.push_back(member_.header_offset);
  const ByteBuffer central_extra = with_zip64(wide_values, member_.central_extra);
  const zip::CentralHeader central{.version_made_by = member_.version_made_by,
                                   .member = fields_of(member_, wide, central_extra),
                                   .internal_attributes = member_.internal_attributes,
                                   .external_attributes = member_.external_attributes,
                                   .header_offset = narrow(member_.header_offset)};
  append(directory_, bytes_of_record(central));
  append(directory_, bytes_of(member_.name));
  append(directory_, central_extra);
  ++count_;
}

void ZipWriter::finish() {
  const std::uint64_t offset = position_;
  write(directory_);
  if (count_ >= 0xFFFF || position_ >= zip::see_zip64) {
    const zip::End64Locator locator{.end_offset = position_};
    write(bytes_of_record(zip::End64{.count_on_disk = count_,
                                     .count = count_,
                                     .directory_size = directory_.size(),
                                     .directory_offset = offset}));
    write(bytes_of_record(locator));
  }
  const auto count = static_cast<std::uint16_t>(std::min<std::uint64_t>(count_, 0xFFFF));
  write(bytes_of_record(zip::End{.count_on_disk = count,
                                 .count = count,
                                 .directory_size = narrow(directory_.size()),
                                 .directory_offset = narrow(offset)}));
}

void set_member_time(ZipEntry& entry, std::uint64_t seconds_since_1970) {
  // ZIP can express 1980 to 2107.
  const auto seconds = static_cast<std::time_t>(
      std::clamp<std::uint64_t>(seconds_since_1970, 315'532'800, 4'354'819'198));
  std::tm time{};
  gmtime_r(&seconds, &time);
  const int date = ((time.tm_year - 80) << 9) | ((time.tm_mon + 1) << 5) | time.tm_mday;
  const int clock = (time.tm_hour << 11) | (time.tm_min << 5) | (time.tm_sec / 2);
  entry.dos_time = (static_cast<std::uint32_t>(date) << 16) | static_cast<std::uint32_t>(clock);
  drop_extras(entry, {0x000A, 0x000D, 0x5455, 0x5855});  // NTFS's, PKWARE's and Info-ZIP's times
}

}  // namespace kw
