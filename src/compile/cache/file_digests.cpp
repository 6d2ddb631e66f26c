#include "compile/cache/file_digests.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <ctime>

namespace kw::cc {
namespace {

constexpr std::int64_t one_second = 1'000'000'000;

std::int64_t nanoseconds(const timespec& time) {
  return time.tv_sec * one_second + time.tv_nsec;
}

std::int64_t now(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return nanoseconds(time);
}

// Some file systems keep only whole or even seconds.
bool is_coarse(std::int64_t file_time) {
  return file_time % one_second == 0;
}

std::uint64_t mix(std::uint64_t state, std::uint64_t word) {
  state = (state ^ word) * 0x9E3779B97F4A7C15U;
  return state ^ (state >> 29U);
}

struct DigestRow {
  FileStamp stamp;
  Digest digest;
  std::uint64_t checksum = 0;

  // Whole seconds say too little to tell two disks apart, so such a row lasts for one boot.
  std::uint64_t expected_checksum(std::uint64_t boot) const {
    const auto words = std::bit_cast<std::array<std::uint64_t, 10>>(*this);
    std::uint64_t state = is_coarse(stamp.changed) ? boot : 1;
    for (std::size_t at = 0; at + 1 < words.size(); ++at) state = mix(state, words[at]);
    return state;
  }
};

// Compilers have rows of their own, so that no header pushes out what is slow to hash again.
off_t row_offset(const FileStamp& stamp) {
  constexpr std::uint64_t small_rows = 1U << 16U;
  constexpr std::uint64_t large_rows = 1U << 12U;
  const std::uint64_t hash = mix(mix(1, stamp.device), stamp.inode);
  const std::uint64_t row =
      stamp.size < 1'000'000 ? hash % small_rows : small_rows + hash % large_rows;
  return static_cast<off_t>(row * sizeof(DigestRow));
}

}  // namespace

FileStatus file_status(const std::string& path, bool follow_link) {
  struct stat status{};
  if (fstatat(AT_FDCWD, path.c_str(), &status, follow_link ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
    return {};
  }
  using enum FileStatus::Kind;
  const auto other_kind = S_ISDIR(status.st_mode) ? folder : special;
  return {.kind = S_ISREG(status.st_mode) ? file : other_kind,
          .stamp = {.device = status.st_dev,
                    .inode = status.st_ino,
                    .size = static_cast<std::uint64_t>(status.st_size),
                    .modified = nanoseconds(status.st_mtim),
                    .changed = nanoseconds(status.st_ctim)},
          .links = status.st_nlink};
}

FileClock::FileClock() : moment_(now(CLOCK_REALTIME)) {}

void FileClock::wait_for_tick() const {
  // Bounded, in case the clock is set back meanwhile.
  for (int round = 0; round < 100 && now(CLOCK_REALTIME_COARSE) <= moment_; ++round) usleep(250);
}

bool FileClock::is_after(std::int64_t file_time) const {
  return file_time + (is_coarse(file_time) ? 2 * one_second : 0) > moment_;
}

bool FileClock::has_settled(std::int64_t file_time) const {
  // Some read-only images give all their files one time in 1970, whatever is in them.
  constexpr std::int64_t year_2001 = 1'000'000'000 * one_second;
  return file_time > year_2001 && file_time + (is_coarse(file_time) ? 3 : 1) * one_second < moment_;
}

FileDigests::FileDigests(const fs::path& folder) {
  if (folder.empty()) return;
  for (const char c : try_read_file("/proc/sys/kernel/random/boot_id").value_or("")) {
    boot_ = mix(boot_, static_cast<std::uint64_t>(c));
  }
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  const fs::path path = folder / "digests-1";
  table_ = File(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666), path);
}

Digest FileDigests::of(const std::string& path, const FileStamp& stamp) {
  if (const auto known = recall(stamp)) return *known;
  const Digest digest = sha256_file(path);
  remember(path, stamp, digest);
  return digest;
}

Digest FileDigests::of_content(const std::string& path, const FileStamp& stamp,
                               std::string_view content) {
  if (const auto known = recall(stamp)) return *known;
  const Digest digest = sha256(content);
  remember(path, stamp, digest);
  return digest;
}

std::optional<Digest> FileDigests::recall(const FileStamp& stamp) const {
  DigestRow row;
  const bool whole = pread(table_.descriptor(), &row, sizeof row, row_offset(stamp)) == sizeof row;
  if (whole && row.stamp == stamp && row.checksum == row.expected_checksum(boot_))
    return row.digest;
  return std::nullopt;
}

void FileDigests::remember(const std::string& path, const FileStamp& stamp,
                           const Digest& digest) const {
  if (!opened_.has_settled(stamp.changed) || file_status(path).stamp != stamp) return;
  DigestRow row{.stamp = stamp, .digest = digest};
  row.checksum = row.expected_checksum(boot_);
  // A row that cannot be written only costs time.
  std::ignore = pwrite(table_.descriptor(), &row, sizeof row, row_offset(stamp));
}

}  // namespace kw::cc
