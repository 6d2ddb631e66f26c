// All the disk that kernelwheel takes between runs, in pieces that can each be removed alone.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/host.h"

namespace kw {

enum class DiskKind : std::uint8_t { compiles, work_folders, toolchains, layers, downloads };
// By DiskKind.
inline constexpr std::array<const char*, 5> disk_kind_names = {"compiles", "work folders",
                                                               "toolchains", "layers", "downloads"};
using DiskSizes = std::array<std::uint64_t, disk_kind_names.size()>;

struct DiskPiece {
  DiskKind kind;
  std::string name;
  // A file with several names counts for the first piece that has it.
  std::uint64_t size = 0;
  // In seconds since 1970.
  std::int64_t last_use = 0;
  // Nothing can use it again.
  bool is_orphan = false;
  // Throws if it must stay, and says why.
  std::function<void()> remove;
};

struct DiskUse {
  std::vector<DiskPiece> pieces;
  // With the locks, counters and folders that are no piece's.
  DiskSizes sizes{};

  std::uint64_t total() const;
};

DiskUse measure_disk_use(const fs::path& cache_dir, const Host& host);

}  // namespace kw
