// Which of a build's compiles are this shard's.
//
// The file `share` is one record (encoding.h) of the fields below, and lives as long as the build.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace kw::cc {

struct CompileShare {
  // Who compiles a file: one shard, or one for each of its architectures, by their numbers.
  struct Owners {
    std::size_t whole = 0;
    std::map<std::uint64_t, std::size_t> by_arch;
    // Of its longest piece, in an earlier build; 0 if unknown.
    std::uint64_t milliseconds = 0;

    std::size_t of_arch(std::uint64_t arch) const;
  };

  // From 0.
  std::size_t index = 0;
  std::size_t count = 1;
  // The cell's CPU, as ELF names it.
  std::uint16_t machine = 0;
  bool leaves_host_files = true;
  // By their paths in the staged copy.
  std::map<std::string, Owners> files;

  // A file that the build generates goes by its name.
  Owners owners_of(const std::string& path) const;

  // `folder` is the cell's for the launcher.
  void write(const fs::path& folder) const;
  static std::optional<CompileShare> read(const fs::path& folder);
};

// What launchers tell the build about a shard.
enum class ShardEvent : std::uint8_t { left_file, left_host_file, compile_failed };
void note_event(const fs::path& folder, ShardEvent event);
bool has_happened(const fs::path& folder, ShardEvent event);

}  // namespace kw::cc
