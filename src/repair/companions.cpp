#include "repair/companions.h"

#include <algorithm>

#include "base/text.h"

namespace kw {
namespace {

// "nvshmem" for libnvshmem_host.so.3.
std::string_view family_of(std::string_view name) {
  consume(name, "lib");
  return name.substr(0, name.find_first_of("-_.*"));
}

bool is_kin(const std::string& opener, const std::string& name) {
  // Shorter ones begin the names of strangers.
  constexpr std::size_t shortest_family = 3;
  const std::string_view family = family_of(opener);
  return family.size() >= shortest_family && family_of(name).starts_with(family);
}

// Of several names for one file, the one that the binary most likely asks for is the greatest.
auto likelihood(const Companion& companion, const OpenedNames& names) {
  const bool is_soname = companion.name == companion.elf.soname;
  return std::tuple(is_soname && names.appends_versions, names.globs.contains(companion.name),
                    is_soname, companion.name.size());
}

}  // namespace

std::vector<Companion> find_companions(const std::string& opener, const OpenedNames& names,
                                       const std::vector<fs::path>& folders,
                                       const LibrarySearch& search) {
  std::vector<std::string> globs;
  for (const std::string& glob : names.globs) {
    if (contains(glob, "*") && !is_kin(opener, glob)) continue;
    globs.push_back(glob);
    if (names.appends_versions) globs.push_back(glob + ".*");
  }
  std::vector<Companion> companions;
  if (globs.empty()) return companions;
  for (const fs::path& folder : folders) {
    for (const fs::path& path : list_folder(folder)) {
      const std::string name = path.filename();
      if (!matches_any(globs, name) || std::ranges::count(companions, name, &Companion::name) != 0)
        continue;
      const auto found = search.find_in({&folder, 1}, name);
      if (!found) continue;
      Companion companion{name, *found, read_elf(FileSource(found->file)), is_kin(opener, name)};
      const auto same = std::ranges::find(companions, found->file,
                                          [](const Companion& known) { return known.found.file; });
      if (same == companions.end()) {
        companions.push_back(std::move(companion));
      } else if (likelihood(companion, names) > likelihood(*same, names)) {
        *same = std::move(companion);
      }
    }
  }
  return companions;
}

}  // namespace kw
