// Whether a library defines what another needs, and whose symbol a name is.
#pragma once

#include <map>
#include <set>

#include "loader/binary.h"

namespace kw {

// Symbol names with their versions; the version is empty for an unversioned one.
using Exports = std::multimap<std::string, std::string>;
using SymbolNames = std::set<std::string, std::less<>>;

// Those of `wanted` that the file defines.
Exports read_exports(const ByteSource& file, const ElfFile& elf, const SymbolNames& wanted);
bool defines(const Exports& exports, const Import& symbol);

// Whether one of these libraries, which are not there, may be the one that defines it.
bool may_come_from(const std::vector<std::string>& absent, const Import& symbol);
// The versions that `user` needs from the library `name`, and that `library` does not define.
std::vector<std::string> missing_versions(const ElfFile& user, const std::string& name,
                                          const ElfFile& library);

bool is_python_symbol(std::string_view name);
// Whether the symbol belongs to torch's C++ interface, which each minor version changes.
bool is_torch_symbol(std::string_view symbol);
// Or to any other interface of torch's.
bool is_from_torch(const std::string& name);

}  // namespace kw
