#include "base/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "base/variables.h"

namespace kw {
namespace {

// Reads errno before anything else can change it.
Error failure(std::string_view action, const fs::path& path, int code = errno) {
  return Error::system(format("cannot {} {}", action, path), code);
}

fs::path temporary_name_beside(const fs::path& target) {
  std::uint64_t random = 0;
  if (getrandom(&random, sizeof random, 0) < 0) throw failure("name a file beside", target);
  return target.parent_path() / format(".kernelwheel-{:016x}.tmp", random);
}

std::string descriptor_path(int descriptor) {
  return format("/proc/self/fd/{}", descriptor);
}

bool is_named(const File& file) {
  struct stat opened{};
  struct stat named{};
  if (stat(file.path().c_str(), &named) != 0) return errno != ENOENT;
  return fstat(file.descriptor(), &opened) != 0 || opened.st_ino == named.st_ino;
}

void make_writable(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::is_directory(fs::symlink_status(folder, ignored))) return;
  fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, ignored);
  for (const fs::path& entry : list_folder(folder)) make_writable(entry);
}

}  // namespace

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

File File::open(const fs::path& path, int flags, unsigned mode) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, mode);
  if (descriptor < 0) throw failure("open", path);
  return {descriptor, path};
}

File File::open_to_read(const fs::path& path) {
  return open(path, O_RDONLY);
}

std::uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) throw failure("examine", path_);
  return static_cast<std::uint64_t>(status.st_size);
}

std::size_t File::read(std::span<char> buffer) const {
  const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, buffer.data(), buffer.size()));
  if (count < 0) throw failure("read", path_);
  return static_cast<std::size_t>(count);
}

void File::read_at(std::uint64_t offset, std::span<char> buffer) const {
  while (!buffer.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(offset)));
    if (count < 0) throw failure("read", path_);
    if (count == 0) throw Error(format("cannot read {}", path_), "the file ends too early");
    buffer = buffer.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) throw failure("write", path_);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void File::write_at(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (count < 0) throw failure("write", path_);
    bytes.remove_prefix(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

AtomicFile::AtomicFile(fs::path target, unsigned mode) : target_(std::move(target)) {
  const fs::path folder = target_.has_parent_path() ? target_.parent_path() : ".";
  file_ = File(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode), target_);
  if (file_.descriptor() >= 0 && is_file(descriptor_path(file_.descriptor()))) return;

  temporary_ = temporary_name_beside(target_);
  const int descriptor = ::open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
  if (descriptor < 0) throw failure("write", target_);
  file_ = File(descriptor, target_);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::commit() {
  if (temporary_.empty()) {
    const std::string source = descriptor_path(file_.descriptor());
    const auto link_as = [&](const fs::path& name) {
      return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    };
    if (link_as(target_)) return;
    // A link cannot replace a file; a rename can.
    temporary_ = temporary_name_beside(target_);
    if (!link_as(temporary_)) throw failure("write", target_);
  }
  if (rename(temporary_.c_str(), target_.c_str()) != 0) throw failure("write", target_);
  temporary_.clear();
}

TempDir::TempDir(const fs::path& parent) {
  const fs::path folder =
      absolute_path(parent.empty() ? own_variable("TMPDIR").value_or("/tmp") : parent.native());
  make_folders(folder);
  std::string pattern = folder / "kernelwheel-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw failure("make a folder in", folder);
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::optional<FileLock> FileLock::lock(const fs::path& path, Kind kind, bool wait) {
  const int operation = (kind == Kind::shared ? LOCK_SH : LOCK_EX) | (wait ? 0 : LOCK_NB);
  while (true) {
    make_folders(path.parent_path());
    File file = File::open(path, O_CREAT | O_RDWR);
    if (TEMP_FAILURE_RETRY(flock(file.descriptor(), operation)) != 0) {
      if (errno == EWOULDBLOCK) return std::nullopt;
      throw failure("lock", path);
    }
    // The holder that we waited for may have removed the file, with the folder that it guards.
    if (is_named(file)) return FileLock(std::move(file));
  }
}

FileLock FileLock::acquire(const fs::path& path, Kind kind) {
  return lock(path, kind, true).value();
}

std::optional<FileLock> FileLock::try_acquire(const fs::path& path, Kind kind) {
  return lock(path, kind, false);
}

std::string read_file(const fs::path& path) {
  const File file = File::open_to_read(path);
  // The size is only a hint: files in /proc report none.
  std::string bytes(std::max<std::uint64_t>(file.size() + 1, 4096), '\0');
  std::size_t used = 0;
  while (const std::size_t count = file.read(std::span(bytes).subspan(used))) {
    used += count;
    if (used == bytes.size()) bytes.resize(used * 2);
  }
  bytes.resize(used);
  return bytes;
}

std::optional<std::string> try_read_file(const fs::path& path) {
  if (access(path.c_str(), R_OK) != 0) return std::nullopt;
  try {
    return read_file(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_file(const fs::path& path, std::string_view bytes, unsigned mode) {
  make_folders(path.parent_path());
  AtomicFile output(path, mode);
  output.file().write(bytes);
  output.commit();
}

void copy_bytes_and_mode(const fs::path& from, const fs::path& to) {
  const File source = File::open_to_read(from);
  const File copy = File::open(to, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  struct stat status{};
  if (fstat(source.descriptor(), &status) != 0) throw failure("examine", from);
  while (const ssize_t count = TEMP_FAILURE_RETRY(
             sendfile(copy.descriptor(), source.descriptor(), nullptr, std::size_t{1} << 30))) {
    if (count < 0) throw failure("write", to);
  }
  if (fchmod(copy.descriptor(), status.st_mode | S_IWUSR) != 0) throw failure("write", to);
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_executable(const fs::path& path) {
  return is_file(path) && access(path.c_str(), X_OK) == 0;
}

std::string file_identity(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return format("{} is missing", path);
  return format("{} {} {}.{}", fs::weakly_canonical(path), status.st_size, status.st_mtim.tv_sec,
                status.st_mtim.tv_nsec);
}

void make_folders(const fs::path& path) {
  if (path.empty()) return;
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw failure("make the folder", path, error.value());
}

void remove_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (!error) return;
  make_writable(path);
  fs::remove_all(path, error);
  if (error) throw failure("remove", path, error.value());
}

std::vector<fs::path> list_folder(const fs::path& path) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  std::ranges::sort(entries, {}, &fs::path::native);
  return entries;
}

fs::path absolute_path(const fs::path& path) {
  const fs::path normal = fs::absolute(path.empty() ? "." : path).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace kw
