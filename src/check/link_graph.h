// What each root of a wheel leads the loader to, with nothing else installed.
#pragma once

#include <string>
#include <vector>

#include "check/contents.h"

namespace kw {

// One DT_NEEDED entry.
struct LoaderLink {
  const CheckedBinary* from = nullptr;
  std::string name;
  // Null if the search leaves the wheel.
  const CheckedBinary* to = nullptr;
  // The $ORIGIN folders that are searched for it, as install paths.
  std::vector<std::string> folders;
};

// Loading one module, program or library that nothing else in the wheel needs.
struct Load {
  // The root first, then breadth first.
  std::vector<const CheckedBinary*> binaries;
  std::vector<LoaderLink> links;
};

// Every binary is in at least one of these.
std::vector<Load> simulate_loads(const Contents& contents);

// A binary that has this file name or soname, wherever it lies.
const CheckedBinary* find_by_name(const Contents& contents, const std::string& name);

}  // namespace kw
