// Edits the symbol tables of the ELF objects in an `ar` archive.
#pragma once

#include <set>
#include <string>

namespace kw {

// Turns each visible definition of a symbol in `imported` into a reference to it, and hides every
// other definition. The archive's index is then out of date, and needs `ranlib`.
std::string with_symbols_imported(std::string archive,
                                  const std::set<std::string, std::less<>>& imported);

}  // namespace kw
