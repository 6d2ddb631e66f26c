// The symbols that nothing in a process would define, and the likely reason.
#pragma once

#include "check/contents.h"
#include "format/installed_libraries.h"

namespace kw {

// Where the loader would look for a binary's symbols.
struct SymbolScope {
  std::vector<const Exports*> bundled;
  LoadedLibraries libraries;
  // Needed but not there, and reported already. Their symbols are taken on trust.
  std::vector<std::string> absent;
  // Whether the interpreter is among `libraries`.
  bool has_python = false;
  std::optional<Version> torch;
};

// Returns whether it found anything.
bool check_symbols(const CheckedBinary& binary, const SymbolScope& scope, Findings& findings);

}  // namespace kw
