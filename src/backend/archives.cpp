#include "backend/archives.h"

#include <libdeflate.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "format/deflate/deflate.h"
#include "format/wheel/record_file.h"
#include "format/zip/zip_records.h"
#include "format/zip/zip_writer.h"

namespace kw {
namespace {

constexpr std::size_t piece_size = std::size_t{1} << 20;
constexpr std::size_t tar_block = 512;

// One deflate stream, compressed on all cores in bounded memory.
class Compressor {
 public:
  explicit Compressor(ByteSink sink) : sink_(std::move(sink)) {}

  void add(Bytes bytes) {
    crc_ = libdeflate_crc32(crc_, bytes.data(), bytes.size());
    size_ += bytes.size();
    append(waiting_, bytes);
    if (waiting_.size() >= 32 * piece_size) flush();
  }
  void finish() {
    flush();
    sink_(deflate_end);
  }
  std::uint32_t crc() const { return crc_; }
  std::uint64_t size() const { return size_; }

 private:
  void flush() {
    std::vector<ByteBuffer> pieces((waiting_.size() + piece_size - 1) / piece_size);
    parallel_for(pieces.size(), pieces.size() > 1 ? cpu_count() : 1, [&](std::size_t i) {
      const Bytes rest = Bytes(waiting_).subspan(i * piece_size);
      pieces[i] = deflate_piece(rest.first(std::min(piece_size, rest.size())));
    });
    for (const ByteBuffer& piece : pieces) sink_(piece);
    waiting_.clear();
  }

  ByteSink sink_;
  ByteBuffer waiting_;
  std::uint32_t crc_ = 0;
  std::uint64_t size_ = 0;
};

std::unique_ptr<ByteSource> open_member(const ArchiveMember& member) {
  if (member.file.empty()) return std::make_unique<MemorySource>(bytes_of(member.text));
  return std::make_unique<FileSource>(member.file);
}

void stream(const ByteSource& source, const ByteSink& sink) {
  for (std::uint64_t at = 0; at < source.size(); at += piece_size)
    sink(source.read_bytes(at, std::min<std::uint64_t>(piece_size, source.size() - at)));
}

std::uint32_t permissions_of(const ArchiveMember& member) {
  return !member.file.empty() && is_executable(member.file) ? 0755 : 0644;
}

RecordRow add_to_zip(ZipWriter& writer, const std::string& name, const ArchiveMember& member,
                     std::uint64_t time) {
  const auto source = open_member(member);
  ZipEntry entry{.name = name,
                 .size = source->size(),
                 .flags = zip::flag_utf8,
                 .version_made_by = (3 << 8) | 20,  // Unix, so that the mode counts
                 .external_attributes = (0100000 | permissions_of(member)) << 16};
  set_member_time(entry, time);
  writer.begin_member(entry);
  Compressor compressor([&](Bytes bytes) { writer.write(bytes); });
  Sha256 hash;
  stream(*source, [&](Bytes bytes) {
    hash.update(text_of(bytes));
    compressor.add(bytes);
  });
  compressor.finish();
  writer.end_member(compressor.crc());
  return {name, record_hash(hash.digest()), std::to_string(entry.size)};
}

// POSIX's ustar header. A name that it cannot hold is cut, and follows a pax record.
std::string tar_header(const std::string& name, std::uint32_t mode, std::uint64_t size, char type,
                       std::uint64_t time) {
  if (size >> 33 != 0)
    throw Error(format("{} is too large for an sdist", name), {}, "add it to sdist-exclude");
  std::string header(tar_block, '\0');
  const auto put = [&](std::size_t at, const std::string& text) {
    header.replace(at, text.size(), text);
  };
  put(0, name.substr(0, 100));
  put(100, format("{:07o}", mode));
  put(108, "0000000");
  put(116, "0000000");
  put(124, format("{:011o}", size));
  put(136, format("{:011o}", time));
  put(148, format("        {}", type));
  put(257, "ustar");
  put(263, "00");
  const Bytes bytes = bytes_of(header);
  put(148, format("{:06o}{}", std::accumulate(bytes.begin(), bytes.end(), 0U), '\0'));
  return header;
}

void add_to_tar(Compressor& out, const std::string& name, std::uint32_t mode, char type,
                const ByteSource& source, std::uint64_t time) {
  out.add(bytes_of(tar_header(name, mode, source.size(), type, time)));
  stream(source, [&](Bytes bytes) { out.add(bytes); });
  out.add(ByteBuffer(align_up(source.size(), tar_block) - source.size()));
}

// Its length counts its own digits.
std::string pax_path_record(const std::string& name) {
  const std::string rest = format(" path={}\n", name);
  std::size_t length = rest.size();
  while (length != rest.size() + std::to_string(length).size()) ++length;
  return std::to_string(length) + rest;
}

}  // namespace

std::uint64_t archive_time(const Variables& variables) {
  const std::uint64_t seconds = variables.source_date().value_or(315'619'200);
  if (seconds >> 33 == 0) return seconds;
  throw Error::usage(format("SOURCE_DATE_EPOCH is {}", seconds),
                     "no archive can hold so late a time");
}

void write_new_wheel(const fs::path& path, const ArchiveMembers& members,
                     const std::string& dist_info, std::uint64_t time) {
  AtomicFile out(path);
  ZipWriter writer(out.file());
  std::vector<RecordRow> rows;
  // The wheel format asks for the metadata at the end.
  for (const bool metadata : {false, true}) {
    for (const auto& [name, member] : members) {
      if (name.starts_with(dist_info + "/") == metadata)
        rows.push_back(add_to_zip(writer, name, member, time));
    }
  }
  rows.push_back({dist_info + "/RECORD"});
  add_to_zip(writer, rows.back().path, {.text = format_record(rows)}, time);
  writer.finish();
  out.commit();
}

void write_sdist(const fs::path& path, const ArchiveMembers& members, const std::string& top,
                 std::uint64_t time) {
  AtomicFile out(path);
  const auto write = [&](Bytes bytes) { out.file().write(text_of(bytes)); };
  // RFC 1952: deflate, no name, no time, Unix.
  write(std::array<std::uint8_t, 10>{0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 3});
  Compressor tar(write);
  for (const auto& [name, member] : members) {
    const std::string full = top + "/" + name;
    if (full.size() > 100 || std::ranges::any_of(bytes_of(full), [](auto c) { return c > 127; })) {
      const std::string record = pax_path_record(full);
      add_to_tar(tar, "PaxHeader", 0644, 'x', MemorySource(bytes_of(record)), time);
    }
    add_to_tar(tar, full, permissions_of(member), '0', *open_member(member), time);
  }
  tar.add(ByteBuffer(2 * tar_block));
  tar.finish();
  write(bytes_of_record(tar.crc()));
  write(bytes_of_record(static_cast<std::uint32_t>(tar.size())));
  out.commit();
}

}  // namespace kw
