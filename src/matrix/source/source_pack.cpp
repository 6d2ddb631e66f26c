#include "matrix/source/source_pack.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>

#include "base/error.h"
#include "base/links.h"
#include "base/text.h"

namespace kw {
namespace {

constexpr std::uint64_t nanoseconds = 1'000'000'000;
using Buffer = std::array<char, 1U << 17U>;

std::span<char> up_to(Buffer& buffer, std::uint64_t size) {
  return std::span(buffer).first(std::min<std::uint64_t>(buffer.size(), size));
}

PackEntry take_entry(std::string_view& rest) {
  const auto text = [&] {
    const std::size_t end = rest.find('\0');
    if (end == std::string_view::npos) throw Error("the snapshot of the source is damaged");
    std::string field(rest.substr(0, end));
    rest.remove_prefix(end + 1);
    return field;
  };
  const auto number = [&] { return parse_number(text()).value_or(0); };
  return {static_cast<PackEntry::Kind>(text()[0]),
          number() != 0,
          text(),
          text(),
          number(),
          number(),
          number(),
          number()};
}

void unpack_file(const File& contents, const PackEntry& entry, const fs::path& path) {
  const File file = File::open(path, O_WRONLY | O_CREAT | O_EXCL);
  Buffer buffer;
  for (std::uint64_t done = 0; done < entry.size; done += buffer.size()) {
    const std::span<char> piece = up_to(buffer, entry.size - done);
    contents.read_at(entry.offset + done, piece);
    file.write({piece.data(), piece.size()});
  }
  const timespec time = {static_cast<std::time_t>(entry.time / nanoseconds),
                         static_cast<long>(entry.time % nanoseconds)};
  const std::array<timespec, 2> times = {time, time};
  if (fchmod(file.descriptor(), static_cast<mode_t>(entry.mode) | S_IRUSR | S_IWUSR) != 0 ||
      futimens(file.descriptor(), times.data()) != 0)
    throw Error::system(format("cannot write {}", path), errno);
}

}  // namespace

PackWriter::PackWriter(const fs::path& folder)
    : folder_(folder), contents_(File::open(folder / "contents", O_WRONLY | O_CREAT | O_TRUNC)) {}

std::optional<Digest> PackWriter::store(const fs::path& file, PackEntry& entry) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0 && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  if (const int code = errno; descriptor < 0)
    throw Error::system(format("cannot read {}", file), code);
  const File source(descriptor, file);
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  entry.mode = status.st_mode & ALLPERMS;
  entry.time =
      (static_cast<std::uint64_t>(std::max<std::time_t>(status.st_mtim.tv_sec, 0)) * nanoseconds) +
      static_cast<std::uint64_t>(status.st_mtim.tv_nsec);
  // A file that grows meanwhile is cut there.
  const auto room = static_cast<std::uint64_t>(status.st_size);
  entry.offset = end_.fetch_add(room);
  Sha256 hash;
  Buffer buffer;
  for (entry.size = 0; entry.size < room;) {
    const std::string_view piece(buffer.data(), source.read(up_to(buffer, room - entry.size)));
    if (piece.empty()) break;
    hash.update(piece);
    contents_.write_at(entry.offset + entry.size, piece);
    entry.size += piece.size();
  }
  return hash.digest();
}

void PackWriter::add(const PackEntry& entry) {
  entries_ += format("{1}{0}{2:d}{0}{3}{0}{4}{0}{5}{0}{6}{0}{7}{0}{8}{0}", '\0',
                     static_cast<char>(entry.kind), entry.replaces, entry.path, entry.target,
                     entry.mode, entry.time, entry.offset, entry.size);
}

void PackWriter::add_copy(const fs::path& from, const fs::path& path) {
  if (!is_folder(from)) {
    if (PackEntry entry{.path = path}; store(from, entry)) add(entry);
    return;
  }
  add({.kind = PackEntry::Kind::folder, .path = path});
  for (const fs::path& each : list_folder(from)) add_copy(each, path / each.filename());
}

void PackWriter::add_text(const fs::path& path, std::string_view text) {
  const std::uint64_t offset = end_.fetch_add(text.size());
  contents_.write_at(offset, text);
  add({.path = path,
       .time = static_cast<std::uint64_t>(std::time(nullptr)) * nanoseconds,
       .offset = offset,
       .size = text.size()});
}

void PackWriter::finish() const {
  // Other machines see a file on NFS once it is closed, or a copy of its descriptor is.
  if (close(dup(contents_.descriptor())) != 0)
    throw Error::system(format("cannot write {}", contents_.path()), errno);
  write_file(folder_ / "entries", entries_);
}

void unpack(const fs::path& pack_folder, const fs::path& to) {
  const File contents = File::open_to_read(pack_folder / "contents");
  const std::string entries = read_file(pack_folder / "entries");
  for (std::string_view rest = entries; !rest.empty();) {
    const PackEntry entry = take_entry(rest);
    const fs::path path = entry.path == "." ? to : to / entry.path;
    // Folders merge. A link is removed, never written through, unless both lead to folders.
    const bool merges = entry.kind == PackEntry::Kind::folder;
    if (entry.replaces && !(merges && is_folder(path))) remove_tree(path);
    if (merges) make_folders(path);
    if (entry.kind == PackEntry::Kind::link) make_link(entry.target, path);
    if (entry.kind == PackEntry::Kind::file) unpack_file(contents, entry, path);
  }
}

}  // namespace kw
