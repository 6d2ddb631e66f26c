// What one pass over a wheel learns: each member's hash, and each binary's tables and device code.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "format/wheel/entry_points.h"
#include "format/wheel/wheel.h"
#include "loader/binary.h"
#include "model/finding.h"
#include "model/gpu/provider.h"
#include "model/python/requirement.h"

namespace kw {

struct Member {
  const ZipEntry* entry = nullptr;
  // Absent if it could not be read.
  std::optional<Digest> sha256;
  std::optional<ElfIdentity> elf;
  bool is_device_code = false;
  // Whether it is Python code that loads libraries by their paths.
  bool loads_libraries = false;
};

struct Contents {
  std::unique_ptr<Wheel> wheel;
  // Without folders; both in the archive's order.
  std::vector<Member> members;
  std::vector<CheckedBinary> binaries;
  // The well-formed ones.
  std::vector<Requirement> requirements;
  // None if the file is malformed, which is a finding.
  std::vector<EntryPoint> entry_points;

  // The packages that an installed torch brings, if the tables do not know it.
  std::optional<std::set<std::string>> told_by_torch;

  bool loads_libraries() const;
  // Some wheels hold a library for each toolkit, lib_cuda12.so and lib_rocm6.so, and load by path
  // the one that fits. These are the others of such a set.
  std::vector<const CheckedBinary*> alternatives_to(const CheckedBinary& binary) const;
  // Of those, the ones whose names differ only in a toolkit's version, as cuda126 and cuda130 do.
  // A GPU needs one of them. Of lib_forward.so and lib_backward.so it may need both.
  std::vector<const CheckedBinary*> other_toolkits_of(const CheckedBinary& binary) const;

  // Who provides a library that is not in the wheel, given what else the wheel links and requires.
  std::vector<const Provider*> providers(const std::string& soname) const;
  // Whether its requirements bring what `provider` has.
  bool installs(const Provider& provider) const;
  // Under any marker or extra.
  bool requires_package(std::string_view name) const;
};

// Throws if the file is no wheel. A member that cannot be read is a finding.
Contents read_contents(const fs::path& path, Findings& findings);

}  // namespace kw
