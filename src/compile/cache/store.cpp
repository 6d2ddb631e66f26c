#include "compile/cache/store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <ctime>

#include "base/text.h"
#include "compile/cache/entry.h"
#include "compile/cache/file_digests.h"
#include "compile/cache/team_deadline.h"

namespace kw::cc {
namespace {

// A running total, so that the folder is only listed when it may be over its limit.
constexpr const char* size_counter = "bytes";

struct StoredFile {
  std::int64_t used = 0;
  std::uint64_t size = 0;
  fs::path path;
};

std::vector<StoredFile> list_entries(const fs::path& folder) {
  std::vector<StoredFile> files;
  for (const fs::path& path : entry_files(folder)) {
    const FileStamp stamp = file_status(path).stamp;
    files.push_back({stamp.modified, stamp.size, path});
  }
  return files;
}

// Returns the size that is left.
std::uint64_t trim_to(const fs::path& folder, std::uint64_t size) {
  std::vector<StoredFile> files = list_entries(folder);
  std::ranges::sort(files, std::greater(), &StoredFile::used);
  std::uint64_t seen = 0;
  std::uint64_t kept = 0;
  for (const StoredFile& file : files) {
    seen += file.size;
    if (seen <= size || unlink(file.path.c_str()) != 0) kept += file.size;
  }
  return kept;
}

}  // namespace

Store::Store(const LauncherSettings& settings)
    : folder_(settings.cache_enabled ? settings.store : fs::path()),
      limit_(settings.cache_limit),
      team_settings_(settings.team),
      team_takes_entries_(settings.team && !settings.team->read_only) {}

void Store::with_team(const std::function<void(TeamCache&)>& use) {
  const std::scoped_lock lock(team_mutex_);
  if (!team_settings_) return;
  const std::string name = team_settings_->str();
  const fs::path marker = folder_ / "team-down";
  try {
    // Or else every compile of a build would wait for a dead server in turn.
    if (!team_ && std::time(nullptr) - file_status(marker).stamp.modified / 1'000'000'000 < 60 &&
        try_read_file(marker) == name) {
      return;
    }
    if (!team_) team_ = open_team_cache(*team_settings_);
    use(*team_);
  } catch (const Error& error) {
    note_fault(error.within(format("cannot use {}", name)));
    team_settings_.reset();
    team_.reset();
    std::error_code ignored;
    fs::create_directories(folder_, ignored);
    const File file(open(marker.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), marker);
    std::ignore = write(file.descriptor(), name.data(), name.size());
  }
}

std::optional<std::string> Store::fetch(const Digest& key) {
  if (auto value = get(key)) return value;
  auto value = get(key, Tier::team);
  if (value) put(key, *value);
  return value;
}

void Store::publish(const Digest& key, std::string_view value) {
  put(key, value);
  put(key, value, Tier::team);
}

std::optional<std::string> Store::get(const Digest& key, Tier tier) {
  if (!enabled()) return std::nullopt;
  if (tier == Tier::team) {
    std::optional<std::string> entry;
    with_team([&](TeamCache& team) { entry = team.get(key); });
    auto value = entry ? open_entry(key, *entry) : std::nullopt;
    if (entry && !value) note_fault(Error("an entry of the team's cache is damaged"));
    return value;
  }
  const fs::path path = entry_path(folder_, key);
  const auto entry = try_read_file(path);
  if (!entry) return std::nullopt;
  auto value = open_entry(key, *entry);
  if (value) {
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  } else {
    note_fault(Error(format("{} is damaged", path)));
    unlink(path.c_str());
  }
  return value;
}

void Store::put(const Digest& key, std::string_view value, Tier tier) {
  if (!enabled()) return;
  if (tier == Tier::team) {
    with_team([&](TeamCache& team) {
      try {
        if (team_takes_entries_) team.put(key, seal_entry(key, value));
      } catch (const TeamTimeout&) {
        throw;
      } catch (const Error& error) {
        // One that is full, or that we may not write to, can still be read.
        note_fault(error.within(format("cannot write to {}", *team_settings_)));
        team_takes_entries_ = false;
      }
    });
    return;
  }
  try {
    const std::string entry = seal_entry(key, value);
    // Counted first: a total that is too high corrects itself, and one too low would not.
    CounterFile(folder_).add({{size_counter, entry.size()}});
    write_file(entry_path(folder_, key), entry);
  } catch (const Error& error) {
    note_fault(error);
  }
}

Store::Claim Store::claim(const Digest& key, bool wait) {
  if (!enabled()) return {};
  std::uint64_t byte = 0;
  std::memcpy(&byte, key.bytes.data(), sizeof byte);
  try {
    ByteLocks locks(folder_ / "locks");
    if (wait) locks.lock(byte >> 2U);
    if (!wait && !locks.try_lock(byte >> 2U)) return {.taken = true};
    return {.lock = std::move(locks)};
  } catch (const Error& error) {
    note_fault(error);
    return {};
  }
}

void Store::count(const std::string& counter) {
  const std::scoped_lock lock(mutex_);
  ++counts_[counter];
}

void Store::finish() {
  if (!enabled()) return;
  try {
    CounterFile file(folder_);
    file.add(std::exchange(counts_, {}));
    // Below the limit, so that the next entry does not start this again.
    if (file.get(size_counter) > limit_) file.set(size_counter, trim_to(folder_, limit_ / 10 * 9));
  } catch (const Error& error) {
    note_fault(error);
  }
}

void Store::note_fault(const Error& error) {
  const std::scoped_lock lock(mutex_);
  if (fault_.empty()) fault_ = error.summary();
}

std::string Store::fault() const {
  const std::scoped_lock lock(mutex_);
  return fault_;
}

std::vector<fs::path> entry_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::path& group : list_folder(folder / "entries"))
    std::ranges::move(list_folder(group), std::back_inserter(files));
  return files;
}

StoreContents measure_store(const fs::path& folder) {
  StoreContents contents;
  for (const StoredFile& file : list_entries(folder)) {
    ++contents.entries;
    contents.bytes += file.size;
  }
  return contents;
}

void clear_store(const fs::path& folder) {
  if (!is_folder(folder)) return;
  CounterFile counters(folder);
  for (const StoredFile& file : list_entries(folder)) remove_tree(file.path);
  for (const char* name : {"digests-1", "misses-1", "team-down"}) remove_tree(folder / name);
  counters.clear();
}

}  // namespace kw::cc
