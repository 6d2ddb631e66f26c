// Which torch a wheel's libraries need, by the symbols that they take from it.
#pragma once

#include "check/contents.h"

namespace kw {

struct TorchUse {
  // A library uses the C++ interface, which each minor version changes.
  bool is_bound = false;
  // Else, if one uses the stable ABI: the oldest minor version that has all of its symbols.
  std::optional<Version> oldest;
  // The last of them to have been added, and the member that uses it.
  std::string symbol;
  std::string member;
};

// A symbol that is newer than the table counts as bound.
TorchUse torch_use_of(const Contents& contents);

}  // namespace kw
