#include "loader/installed_libraries.h"

#include "base/error.h"
#include "base/library_folders.h"
#include "base/text.h"
#include "format/elf/elf_symbols.h"
#include "format/wheel/install_path.h"

namespace kw {
namespace {

std::unique_ptr<InstalledLibrary> read_library(const fs::path& path, const SymbolNames& wanted,
                                               std::uint16_t machine) {
  if (!is_file(path)) return nullptr;
  try {
    const FileSource file(path);
    const auto identity = identify_elf(file);
    if (!identity || identity->machine != machine) return nullptr;
    auto library = std::make_unique<InstalledLibrary>(InstalledLibrary{path, read_elf(file)});
    library->exports = read_exports(file, library->elf, wanted);
    library->static_tls = read_static_tls_use(file, library->elf);
    return library;
  } catch (const Error&) {
    // What cannot be read cannot be loaded, and is then reported as missing.
    return nullptr;
  }
}

std::vector<fs::path> run_path_folders(const InstalledLibrary& library) {
  std::vector<fs::path> folders;
  for (const std::string& entry : library.elf.run_path()) {
    const auto rest = after_origin(entry);
    folders.emplace_back(rest ? format("{}/{}", library.path.parent_path(), *rest) : entry);
  }
  return folders;
}

}  // namespace

Exports read_exports(const ByteSource& file, const ElfFile& elf, const SymbolNames& wanted) {
  Exports exports;
  for_each_dynamic_symbol(file, elf, [&](const ElfSymbol& symbol) {
    if (symbol.defined && symbol.binding != STB_LOCAL && wanted.contains(symbol.name)) {
      exports.emplace(symbol.name, symbol.version);
    }
  });
  return exports;
}

InstalledLibraries::InstalledLibraries(SymbolNames wanted, std::uint16_t machine)
    : wanted_(std::move(wanted)),
      machine_(machine),
      variable_folders_(variable_library_folders()),
      system_folders_(system_library_folders()) {}

const InstalledLibrary* InstalledLibraries::open(const fs::path& path) {
  const auto [slot, is_new] = opened_.try_emplace(path);
  if (is_new) slot->second = read_library(path, wanted_, machine_);
  return slot->second.get();
}

std::array<std::span<const fs::path>, 3> InstalledLibraries::search_order(
    const std::vector<fs::path>& run_path, bool is_runpath) const {
  if (is_runpath) return {variable_folders_, run_path, system_folders_};
  return {run_path, variable_folders_, system_folders_};
}

const InstalledLibrary* InstalledLibraries::find(const std::string& name,
                                                 const std::vector<fs::path>& run_path,
                                                 bool is_runpath) {
  for (const auto folders : search_order(run_path, is_runpath)) {
    for (const fs::path& folder : folders) {
      if (const InstalledLibrary* library = open(folder / name)) return library;
    }
  }
  return nullptr;
}

void InstalledLibraries::load(const std::string& name, const InstalledLibrary& library,
                              LoadedLibraries& loaded, const std::vector<fs::path>& inherited) {
  if (!loaded.emplace(name, &library).second) return;
  const bool is_runpath = library.elf.runpath.has_value();
  std::vector<fs::path> folders = run_path_folders(library);
  if (!is_runpath) folders.insert(folders.end(), inherited.begin(), inherited.end());
  for (const std::string& needed : library.elf.needed) {
    if (loaded.contains(needed)) continue;
    if (const InstalledLibrary* found = find(needed, folders, is_runpath)) {
      load(needed, *found, loaded, is_runpath ? inherited : folders);
    }
  }
}

}  // namespace kw
