// Finds libraries on this machine in the order of ld.so(8), by reading files and running nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/python/policy.h"
#include "repair/options.h"

namespace kw {

struct FoundLibrary {
  fs::path path;  // as the loader would open it
  fs::path file;  // with every link resolved
};

class LibrarySearch {
 public:
  LibrarySearch(const RepairOptions& options, Libc libc, CpuArch cpu);

  // The folders of this machine that a run path entry names. `origin` is the binary's folder, and
  // empty for one that is inside the wheel.
  std::vector<fs::path> expand(const std::string& entry, const fs::path& origin) const;

  // Passes over files for another CPU or C library, and link-time stubs.
  std::optional<FoundLibrary> find_in(const std::vector<fs::path>& folders,
                                      const std::string& name) const;
  // `rpath`, the library path, `runpath`, then the system's folders.
  std::optional<FoundLibrary> find(const std::string& name, const std::vector<fs::path>& rpath,
                                   const std::vector<fs::path>& runpath) const;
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

// AUDITWHEEL_LD_LIBRARY_PATH, then, unless the target is another system, LD_LIBRARY_PATH.
std::vector<fs::path> library_dirs_from_variables(bool for_this_system);

}  // namespace kw
