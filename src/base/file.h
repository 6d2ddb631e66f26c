// Files and folders: descriptors, atomic outputs, temporary folders and locks.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kw {

namespace fs = std::filesystem;

// An open descriptor, closed on exec. Errors name its path.
class File {
 public:
  File() = default;
  File(int descriptor, fs::path path) : descriptor_(descriptor), path_(std::move(path)) {}
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept;
  ~File();

  // `flags` are those of open(2).
  static File open(const fs::path& path, int flags, unsigned mode = 0666);
  static File open_to_read(const fs::path& path);

  int descriptor() const { return descriptor_; }
  const fs::path& path() const { return path_; }
  std::uint64_t size() const;

  // Reads what is there, up to the buffer's size; 0 at the end.
  std::size_t read(std::span<char> buffer) const;
  // Fills the whole buffer, or throws.
  void read_at(std::uint64_t offset, std::span<char> buffer) const;
  void write(std::string_view bytes) const;
  void write_at(std::uint64_t offset, std::string_view bytes) const;

 private:
  int descriptor_ = -1;
  fs::path path_;
};

// An output that appears, whole, at commit(). Until then it has no name where the file system
// allows that, so even a killed process leaves nothing behind.
class AtomicFile {
 public:
  // `target`'s folder must exist.
  explicit AtomicFile(fs::path target, unsigned mode = 0666);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  const File& file() const { return file_; }
  void commit();

 private:
  fs::path target_;
  fs::path temporary_;
  File file_;
};

// A new private folder, removed with all it holds.
class TempDir {
 public:
  // In TMPDIR by default.
  explicit TempDir(const fs::path& parent = {});
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// A lock between processes or threads, which the kernel frees when its holder dies.
class FileLock {
 public:
  enum class Kind { exclusive, shared };

  // Waits for the lock. Makes the file and its folder if need be.
  static FileLock acquire(const fs::path& path, Kind kind = Kind::exclusive);
  // Calls `tell` first, if it has to wait.
  static FileLock acquire_telling(const fs::path& path, const auto& tell) {
    if (auto held = try_acquire(path)) return std::move(*held);
    tell();
    return acquire(path);
  }
  static std::optional<FileLock> try_acquire(const fs::path& path, Kind kind = Kind::exclusive);

  const File& file() const { return file_; }

 private:
  explicit FileLock(File file) : file_(std::move(file)) {}
  static std::optional<FileLock> lock(const fs::path& path, Kind kind, bool wait);

  File file_;
};

std::string read_file(const fs::path& path);
// Nothing if the file cannot be read.
std::optional<std::string> try_read_file(const fs::path& path);
// Atomically; makes the folder if need be.
void write_file(const fs::path& path, std::string_view bytes, unsigned mode = 0666);

// Makes or overwrites `to`, which its owner may write. The standard library's reports a disk that
// fills up part of the way as an I/O error.
void copy_bytes_and_mode(const fs::path& from, const fs::path& to);

// These follow links, and are false for a path that cannot be examined.
bool is_file(const fs::path& path);
bool is_folder(const fs::path& path);
bool is_executable(const fs::path& path);

// A file's real path, size and time, as text that changes when the file is replaced.
std::string file_identity(const fs::path& path);

void make_folders(const fs::path& path);
// Also removes what lies in read-only folders. A missing path is no error.
void remove_tree(const fs::path& path);
// The entries of a folder in name order; none if it cannot be read.
std::vector<fs::path> list_folder(const fs::path& path);

// Absolute, without `.`, `..` or a trailing slash. Links are not resolved.
fs::path absolute_path(const fs::path& path);
// Whether `path` is `folder` or lies below it, by their spelling alone.
bool is_within(const fs::path& path, const fs::path& folder);

}  // namespace kw
