// The libraries that a binary opens by name, in folders that its repaired copy no longer searches.
#pragma once

#include <string>
#include <vector>

#include "format/elf/opened_names.h"
#include "loader/library_search.h"

namespace kw {

struct Companion {
  std::string name;  // that it is opened by
  FoundLibrary found;
  ElfFile elf;
  // Named after the library that opens it, as libnvrtc-builtins is after libnvrtc.
  bool is_kin = false;
};

// Each file once. `opener` is the binary's own name. A name with a wildcard finds only its kin.
std::vector<Companion> find_companions(const std::string& opener, const OpenedNames& names,
                                       const std::vector<fs::path>& folders,
                                       const LibrarySearch& search);

}  // namespace kw
