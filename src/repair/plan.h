// Everything that a repair will change, as a value that can be printed before anything is written.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/sha256.h"
#include "format/elf/elf_patch.h"
#include "repair/platform_choice.h"

namespace kw {

// A wheel as it is: where its libraries would come from, and what that lets it claim.
struct Analysis {
  Survey survey;  // its binaries have moved into the resolution
  Resolution resolution;
  const Policy* system = nullptr;
  PlatformChoice platform;

  bool has_binaries() const { return !resolution.binaries.empty(); }
};

Analysis analyse_wheel(const Wheel& wheel, const RepairOptions& options, unsigned threads);

// One needed library, and what becomes of it.
struct LibraryDecision {
  std::string name;
  LibrarySource source = LibrarySource::missing;
  std::string provider;
  fs::path file;                     // that is bundled
  std::string member;                // that serves it
  std::vector<std::string> folders;  // from site-packages, where another package has it
  std::set<std::string> needed_by;
  std::set<std::string> rebound;  // those of them that the repair leads to another file or name
  bool is_opened = false;         // by name, and linked by none of them
};

// In name order.
std::vector<LibraryDecision> library_decisions(const Resolution& resolution);

struct BinaryPlan {
  const LinkedBinary* binary = nullptr;
  std::string member;  // its name in the output; for a script, a launcher takes its old one
  ElfChanges changes;
  std::optional<Digest> file_digest;  // of a bundled library, as it was
};

struct RepairPlan {
  std::vector<std::string> platform_tags;
  std::vector<BinaryPlan> binaries;  // those that change or are new
  std::vector<std::string> dropped_members;
  std::vector<LibraryDecision> libraries;
  std::vector<std::string> warnings;
};

// Gives the bundled libraries of `analysis` their final names, and points into it.
// Throws if a library is missing, or the wheel does not meet the platform.
RepairPlan plan_repair(const Wheel& wheel, Analysis& analysis, const RepairOptions& options,
                       unsigned threads);

// What the user should know whether or not the wheel is repaired.
std::vector<std::string> warnings_about(const Wheel& wheel, const Analysis& analysis);

// "pkg/_C.so needs x86-64-v3", for each binary that declares more than the baseline.
std::vector<std::string> isa_needs(const Resolution& resolution);

}  // namespace kw
