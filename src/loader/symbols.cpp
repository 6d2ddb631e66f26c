#include "loader/symbols.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "format/elf/elf_symbols.h"

namespace kw {

Exports read_exports(const ByteSource& file, const ElfFile& elf, const SymbolNames& wanted) {
  Exports exports;
  if (wanted.empty()) return exports;
  for_each_dynamic_symbol(file, elf, [&](const ElfSymbol& symbol) {
    if (symbol.defined && symbol.binding != STB_LOCAL && wanted.contains(symbol.name))
      exports.emplace(symbol.name, symbol.version);
  });
  return exports;
}

bool defines(const Exports& exports, const Import& symbol) {
  const auto [first, last] = exports.equal_range(symbol.name);
  return std::any_of(first, last, [&](const auto& item) {
    return symbol.version.empty() || item.second.empty() || item.second == symbol.version;
  });
}

bool may_come_from(const std::vector<std::string>& absent, const Import& symbol) {
  if (is_python_symbol(symbol.name)) return false;
  if (!symbol.library.empty()) return std::ranges::count(absent, symbol.library) != 0;
  return std::ranges::any_of(absent, [&](const std::string& library) {
    if (library.starts_with("libtorch") || library.starts_with("libc10")) return true;
    if (library.starts_with("libcuda.")) {
      return symbol.name.starts_with("cu") && symbol.name[2] >= 'A' && symbol.name[2] <= 'Z';
    }
    if (library.starts_with("libnvidia-ml.")) return symbol.name.starts_with("nvml");
    return !is_from_torch(symbol.name);
  });
}

std::vector<std::string> missing_versions(const ElfFile& user, const std::string& name,
                                          const ElfFile& library) {
  std::vector<std::string> missing;
  // The loader only warns about a library that has no versions at all.
  if (library.version_definitions.empty()) return missing;
  for (const ElfVersionNeed& need : user.version_needs) {
    if (need.library == name && !need.weak &&
        std::ranges::count(library.version_definitions, need.version,
                           &ElfVersionDefinition::version) == 0) {
      missing.push_back(need.version);
    }
  }
  return missing;
}

bool is_python_symbol(std::string_view name) {
  consume(name, "_");
  return consume(name, "Py") && !name.empty() &&
         (name[0] == '_' || (name[0] >= 'A' && name[0] <= 'Z'));
}

bool is_torch_symbol(std::string_view symbol) {
  // Past the letters that mark a function, a constant method, a vtable or type information.
  if (!consume(symbol, "_Z")) return false;
  symbol.remove_prefix(std::min(symbol.find_first_not_of("NKROTVISHG"), symbol.size()));
  return std::ranges::any_of(std::array{"3c10", "4c10d", "2at", "5torch", "6caffe2"},
                             [&](const char* space) { return symbol.starts_with(space); });
}

bool is_from_torch(const std::string& name) {
  return is_torch_symbol(name) || name.starts_with("aoti_torch_") || name.starts_with("torch_") ||
         name.starts_with("THP") || name.starts_with("_ZN8pybind116detail11type_caster");
}

}  // namespace kw
