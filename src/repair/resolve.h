// Decides where each library that a wheel needs will come from.
#pragma once

#include <deque>
#include <set>
#include <string>
#include <vector>

#include "repair/options.h"
#include "repair/survey.h"

namespace kw {

enum class LibrarySource {
  system,    // the platform policy promises it
  wheel,     // a member
  bundled,   // a file of this machine, to be copied in
  provided,  // a driver, a toolkit or another package
  excluded,  // left out on request
  python,    // libpython, which the interpreter stands in for
  missing,
};

// One DT_NEEDED entry, or one library that is opened by name.
struct Link {
  std::string name;
  LibrarySource source = LibrarySource::missing;
  std::optional<std::size_t> target;  // among the binaries, for `wheel` and `bundled`
  // The installed folders that the run path must lead to, and whether it does already.
  std::vector<std::string> folders;
  bool reached = false;
  bool is_opened = false;
  // With `wheel`: who would serve the name if the binary were left as it is.
  std::string provider;
  // Requires-Dist should name one of these.
  std::vector<std::string> packages;
};

struct LinkedBinary : Binary {
  std::vector<Link> links;
  // For each entry of its run path, the install path of the folder, if that is in the environment.
  std::vector<std::optional<std::string>> run_path_places;
};

struct Resolution {
  // The wheel's own, then those to bundle, which are named after their files for now.
  std::deque<LinkedBinary> binaries;
  // Members that are a copy or a stub of a driver, which must not be shipped.
  std::vector<Binary> drivers;
  std::vector<std::string> warnings;
};

// `policy` says which libraries the system has.
// The survey's binaries move into the result.
Resolution resolve_libraries(const Wheel& wheel, Survey& survey, const Policy& policy,
                             const RepairOptions& options);

// The canonical names of the wheel's project, and of those that it requires without an extra.
std::set<std::string> declared_packages(const Wheel& wheel);

}  // namespace kw
