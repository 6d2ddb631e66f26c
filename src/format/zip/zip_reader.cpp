#include "format/zip/zip_reader.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "format/zip/zip_records.h"

namespace kw {
namespace {

// Two bits can stand for a match of 258 bytes.
constexpr std::uint64_t best_deflate_ratio = 1032;

bool is_control(char c) {
  return static_cast<unsigned char>(c) < 0x20 || c == 0x7F;
}

[[noreturn]] void refuse(std::string_view member, const std::string& cause) {
  std::string shown(member);
  std::ranges::replace_if(shown, is_control, '?');
  throw Error(format("member {} is refused", shown), cause);
}

[[noreturn]] void damaged(const std::string& cause) {
  throw Error("it is not a whole ZIP file", cause, "download or build it again");
}

struct Directory {
  std::uint64_t count = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t unowned_bytes = 0;
};

// Follows the local headers of an archive that has lost its directory, to say where it ends.
std::string describe_truncation(const ByteSource& file) {
  std::string last;
  std::uint64_t at = 0;
  while (at + sizeof(zip::LocalHeader) <= file.size()) {
    const auto header = file.read_record<zip::LocalHeader>(at);
    at += sizeof header;
    if (header.signature != zip::LocalHeader::magic) break;
    if (header.member.name_length > file.size() - at) break;
    last = text_of(file.read_bytes(at, header.member.name_length));
    at += last.size() + header.member.extra_length + header.member.compressed_size;
  }
  std::ranges::replace_if(last, is_control, '?');
  if (last.empty()) return "it has no ZIP directory";
  return format("it is cut short {} member {}", at > file.size() ? "inside" : "after", last);
}

Directory find_directory(const ByteSource& file) {
  const std::uint64_t tail_size = std::min<std::uint64_t>(file.size(), sizeof(zip::End) + 0xFFFF);
  const ByteBuffer tail = file.read_bytes(file.size() - tail_size, tail_size);
  const std::size_t found = text_of(tail).rfind("PK\x05\x06");
  if (found == std::string_view::npos || tail_size - found < sizeof(zip::End)) {
    damaged(describe_truncation(file));
  }
  std::uint64_t end_offset = file.size() - tail_size + found;
  const auto end = file.read_record<zip::End>(end_offset);
  const std::uint64_t behind = tail_size - found - sizeof end;
  if (end.comment_length > behind) damaged(describe_truncation(file));
  Directory directory{end.count, end.directory_offset, end.directory_size,
                      behind - end.comment_length};

  if (end_offset >= sizeof(zip::End64Locator) + sizeof(zip::End64)) {
    const auto locator =
        file.read_record<zip::End64Locator>(end_offset - sizeof(zip::End64Locator));
    if (locator.signature == zip::End64Locator::magic) {
      if (locator.end_offset > end_offset - sizeof locator - sizeof(zip::End64)) {
        damaged("its ZIP64 end record is out of place");
      }
      end_offset = locator.end_offset;
      const auto end64 = file.read_record<zip::End64>(end_offset);
      if (end64.signature != zip::End64::magic) damaged("its ZIP64 end record is missing");
      directory = {end64.count, end64.directory_offset, end64.directory_size,
                   directory.unowned_bytes};
    }
  }
  // Readers disagree about which directory counts when it does not touch the end record.
  if (directory.offset > end_offset || directory.size != end_offset - directory.offset) {
    damaged("its directory is not where its end record says");
  }
  if (directory.count > ZipLimits::most_members) {
    throw Error(format("it claims {} members", directory.count),
                format("the limit is {}", ZipLimits::most_members));
  }
  return directory;
}

// The ZIP64 field holds, in order, just those values that did not fit their 32 bits.
void widen(std::string_view member, Bytes extra, std::initializer_list<std::uint64_t*> values) {
  Bytes wide;
  zip::for_each_extra(extra, [&](std::uint16_t id, Bytes data) {
    if (id == zip::zip64_extra_id) wide = data;
  });
  for (std::uint64_t* value : values) {
    if (*value != zip::see_zip64) continue;
    if (wide.size() < 8) refuse(member, "its ZIP64 sizes are missing");
    *value = MemorySource(wide).read_record<std::uint64_t>(0);
    wide = wide.subspan(8);
  }
}

void require_plausible_sizes(const ZipEntry& entry) {
  if (entry.size > ZipLimits::largest_member) {
    refuse(entry.name, format("it claims {}, and the limit is {} GiB", format_size(entry.size),
                              ZipLimits::largest_member >> 30));
  }
  if (entry.deflated ? entry.size / best_deflate_ratio > entry.compressed_size
                     : entry.size != entry.compressed_size) {
    refuse(entry.name,
           format("{} bytes cannot hold the {} that it claims", entry.compressed_size, entry.size));
  }
}

// Reads the central header at `at`, and moves `at` past it.
ZipEntry read_central_header(const ByteSource& file, std::uint64_t& at, ZipOddities& oddities) {
  const auto header = file.read_record<zip::CentralHeader>(at);
  const zip::MemberFields fields = header.member;
  if (header.signature != zip::CentralHeader::magic) damaged("its directory is damaged");
  const ByteBuffer rest =
      file.read_bytes(at + sizeof header, fields.name_length + fields.extra_length);
  at += sizeof header + rest.size() + header.comment_length;
  oddities.has_member_comments |= header.comment_length != 0;

  ZipEntry entry{.name = std::string(text_of(rest).substr(0, fields.name_length)),
                 .size = fields.size,
                 .compressed_size = fields.compressed_size,
                 .crc = fields.crc,
                 .deflated = fields.method == zip::method_deflate,
                 .flags = fields.flags,
                 .dos_time = fields.dos_time,
                 .version_made_by = header.version_made_by,
                 .internal_attributes = header.internal_attributes,
                 .external_attributes = header.external_attributes,
                 .central_extra = {rest.begin() + fields.name_length, rest.end()},
                 .header_offset = header.header_offset};
  require_safe_member_name(entry.name);
  widen(entry.name, entry.central_extra,
        {&entry.size, &entry.compressed_size, &entry.header_offset});
  if ((entry.flags & zip::flag_encrypted) != 0) refuse(entry.name, "it is encrypted");
  if (!entry.deflated && fields.method != zip::method_store) {
    refuse(entry.name, format("it uses compression method {}, not deflate", +fields.method));
  }
  require_plausible_sizes(entry);
  return entry;
}

// Completes `entry` from its local header. `room` is what lies before the next record.
// Returns the bytes of that room that the member does not use.
std::uint64_t read_local_header(const ByteSource& file, ZipEntry& entry, std::uint64_t room) {
  const auto claim = [&](std::uint64_t size) {
    if (size > room) refuse(entry.name, "it overlaps another member, or the directory");
    room -= size;
  };
  claim(sizeof(zip::LocalHeader));
  const auto header = file.read_record<zip::LocalHeader>(entry.header_offset);
  const zip::MemberFields fields = header.member;
  if (header.signature != zip::LocalHeader::magic) refuse(entry.name, "its header is missing");
  claim(fields.name_length + fields.extra_length);
  claim(entry.compressed_size);
  const ByteBuffer rest = file.read_bytes(entry.header_offset + sizeof header,
                                          fields.name_length + fields.extra_length);
  entry.local_extra.assign(rest.begin() + fields.name_length, rest.end());
  entry.data_offset = entry.header_offset + sizeof header + rest.size();

  bool agrees = text_of(rest).substr(0, fields.name_length) == entry.name &&
                fields.method == (entry.deflated ? zip::method_deflate : zip::method_store);
  if ((fields.flags & zip::flag_data_descriptor) != 0) {
    entry.flags |= zip::flag_data_descriptor;
    // 12 to 24 bytes, by whether it has a signature and 64-bit sizes.
    room -= std::min<std::uint64_t>(room, 24);
  } else {
    std::uint64_t size = fields.size;
    std::uint64_t compressed_size = fields.compressed_size;
    widen(entry.name, entry.local_extra, {&size, &compressed_size});
    agrees &= fields.crc == entry.crc && size == entry.size;
    agrees &= compressed_size == entry.compressed_size;
  }
  if (!agrees) refuse(entry.name, "its header disagrees with the directory");
  return room;
}

// Returns the bytes before the directory that belong to no member.
std::uint64_t read_local_headers(const ByteSource& file, std::vector<ZipEntry>& entries,
                                 std::uint64_t directory_offset) {
  std::vector<ZipEntry*> last_first;
  last_first.reserve(entries.size());
  for (ZipEntry& entry : entries) last_first.push_back(&entry);
  std::ranges::stable_sort(last_first, std::greater(), &ZipEntry::header_offset);
  std::uint64_t unowned = 0;
  std::uint64_t next = directory_offset;
  for (ZipEntry* entry : last_first) {
    unowned += read_local_header(file, *entry, next - std::min(next, entry->header_offset));
    next = entry->header_offset;
  }
  return unowned + next;
}

std::string_view name_of(const ZipEntry* entry) {
  return entry->name;
}

}  // namespace

bool ZipEntry::has_data_descriptor() const {
  return (flags & zip::flag_data_descriptor) != 0;
}

void require_safe_member_name(std::string_view name) {
  if (name.starts_with('/')) refuse(name, "its name is an absolute path");
  if (contains(name, "\\") || std::ranges::any_of(name, is_control)) {
    refuse(name, "its name holds a backslash or a control character");
  }
  for (const std::string& part : split(name.substr(0, name.size() - name.ends_with('/')), '/')) {
    if (part == "..") refuse(name, "its name climbs out of its folder with `..`");
    if (part.empty() || part == ".") refuse(name, "its name has an empty or `.` part");
  }
}

ZipReader::ZipReader(const fs::path& path) : file_(path) {
  try {
    const Directory directory = find_directory(file_);
    const SliceSource headers(file_, directory.offset, directory.size);
    const std::uint64_t size_limit =
        std::clamp(file_.size() * ZipLimits::most_expansion, ZipLimits::free_expansion,
                   ZipLimits::largest_total);
    entries_.reserve(std::min(directory.count, directory.size / sizeof(zip::CentralHeader)));
    std::uint64_t at = 0;
    while (at < headers.size() && entries_.size() < directory.count) {
      const ZipEntry& entry = entries_.emplace_back(read_central_header(headers, at, oddities_));
      total_size_ += entry.size;
      if (total_size_ > size_limit) {
        refuse(entry.name, format("with it, {} would expand to more than the limit of {} GiB",
                                  format_size(file_.size()), size_limit >> 30));
      }
    }
    if (at != headers.size() || entries_.size() != directory.count) {
      damaged("its directory and its end record disagree about the number of members");
    }
    index_names();
    oddities_.unowned_bytes =
        directory.unowned_bytes + read_local_headers(file_, entries_, directory.offset);
  } catch (const Error& error) {
    throw error.within(format("cannot read {}", path));
  }
}

void ZipReader::index_names() {
  for (const ZipEntry& entry : entries_) by_name_.push_back(&entry);
  std::ranges::sort(by_name_, {}, name_of);
  const auto repeated = std::ranges::adjacent_find(by_name_, {}, name_of);
  if (repeated != by_name_.end()) refuse((*repeated)->name, "two members have that name");
  for (const ZipEntry& entry : entries_) {
    const std::string as_folder = entry.name + '/';
    const auto inside =
        std::ranges::lower_bound(by_name_, std::string_view(as_folder), {}, name_of);
    if (inside != by_name_.end() && (*inside)->name.starts_with(as_folder)) {
      refuse(entry.name, "it is both a file and a folder");
    }
  }
}

const ZipEntry* ZipReader::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(by_name_, name, {}, name_of);
  return found != by_name_.end() && (*found)->name == name ? *found : nullptr;
}

}  // namespace kw
