// Finds libraries on this machine in the order of ld.so(8), by reading files and running nothing.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/variables.h"
#include "model/python/policy.h"

namespace kw {

// The run paths that count for one binary of a load.
struct SearchPath {
  using Folders = std::vector<fs::path>;

  // Its own DT_RPATH, and that of each binary that led to it.
  Folders rpath;
  Folders runpath;
  // What the binaries that it leads to inherit.
  Folders handed_on;

  // `own` is what its run path names.
  static SearchPath of(const ElfFile& elf, const Folders& own, const Folders& inherited,
                       Libc libc = Libc::glibc);
  // Only one of the two has any.
  const Folders& either() const { return runpath.empty() ? rpath : runpath; }
};

struct SearchOptions {
  // Searched as LD_LIBRARY_PATH is.
  std::vector<fs::path> library_dirs;
  // Replaces ld.so.conf's folders and the loader's own.
  std::optional<std::vector<fs::path>> system_dirs;
  // Holds the target's system folders.
  std::optional<fs::path> sysroot;
};

struct FoundLibrary {
  fs::path path;  // as the loader would open it
  fs::path file;  // with every link resolved
};

class LibrarySearch {
 public:
  LibrarySearch(const SearchOptions& options, Libc libc, CpuArch cpu);

  // The folders of this machine that a run path entry names. `origin` is the binary's folder, and
  // empty for one that is inside the wheel.
  std::vector<fs::path> expand(const std::string& entry, const fs::path& origin) const;

  // Passes over files for another CPU or C library, and link-time stubs.
  std::optional<FoundLibrary> find_in(std::span<const fs::path> folders,
                                      const std::string& name) const;
  // The run paths and this machine's folders, in the loader's order.
  std::array<std::span<const fs::path>, 4> order(const SearchPath& path) const;
  std::optional<FoundLibrary> find(const std::string& name, const SearchPath& path) const;
  // Whether the system's loader searches it by itself, whatever the options say.
  bool is_system_folder(const fs::path& folder) const;

 private:
  fs::path real_path(const fs::path& path) const;

  Libc libc_;
  CpuArch cpu_;
  std::optional<fs::path> sysroot_;
  std::vector<fs::path> library_dirs_;
  std::vector<fs::path> default_dirs_;
  std::vector<fs::path> system_dirs_;
};

// Those of LD_LIBRARY_PATH, or of another variable like it.
std::vector<fs::path> library_dirs_in(const Variables& variables,
                                      const char* name = "LD_LIBRARY_PATH");

}  // namespace kw
