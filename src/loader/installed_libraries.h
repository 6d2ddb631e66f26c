// The libraries of a Python environment and its machine, found as the loader would and only read.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "format/elf/elf.h"
#include "format/elf/elf_tls.h"

namespace kw {

// Symbol names with their versions; the version is empty for an unversioned one.
using Exports = std::multimap<std::string, std::string>;
using SymbolNames = std::set<std::string, std::less<>>;

// Those of `wanted` that the file defines.
Exports read_exports(const ByteSource& file, const ElfFile& elf, const SymbolNames& wanted);

struct InstalledLibrary {
  fs::path path;
  ElfFile elf;
  Exports exports;
  StaticTlsUse static_tls;
};

// The libraries in a process, by the names that they are needed under.
using LoadedLibraries = std::map<std::string, const InstalledLibrary*>;

class InstalledLibraries {
 public:
  // Only the exports in `wanted` are kept, and only files for `machine` are found.
  InstalledLibraries(SymbolNames wanted, std::uint16_t machine);

  // Null unless it is a readable library or program.
  const InstalledLibrary* open(const fs::path& path);
  // Adds the library under `name`, with all that it needs and that can be found.
  void load(const std::string& name, const InstalledLibrary& library, LoadedLibraries& loaded,
            const std::vector<fs::path>& inherited = {});

  const SymbolNames& wanted() const { return wanted_; }
  // `run_path` and the machine's own folders, in the order that DT_RUNPATH or DT_RPATH gives.
  std::array<std::span<const fs::path>, 3> search_order(const std::vector<fs::path>& run_path,
                                                        bool is_runpath) const;

 private:
  const InstalledLibrary* find(const std::string& name, const std::vector<fs::path>& run_path,
                               bool is_runpath);

  SymbolNames wanted_;
  std::uint16_t machine_;
  std::vector<fs::path> variable_folders_;
  std::vector<fs::path> system_folders_;
  std::map<fs::path, std::unique_ptr<InstalledLibrary>> opened_;
};

}  // namespace kw
