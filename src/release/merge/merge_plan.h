// Which of the wheels' members are stored once, and which for each cell behind a dispatcher.
#pragma once

#include "format/elf/elf_patch.h"
#include "format/splice.h"
#include "release/merge/merge_input.h"

namespace kw {

struct PlannedFile {
  // As without_version() spells it.
  std::string name;
  // What it is made of; null for a new file.
  const MergeInput* input = nullptr;
  const Member* member = nullptr;
  const CheckedBinary* binary = nullptr;
  // Equal for the copies of one library, of which a process loads only one.
  std::string family;
  ElfChanges changes;
  // Set where it is new, or changed.
  std::optional<Splice> contents;
};

// Whether a library that is named for each Python keeps those names, or gets one for all.
enum class ModuleNames : std::uint8_t { automatic, per_python, one };

struct MergeOptions {
  // Globs of members that may differ. That of the newest torch and Python is kept.
  std::vector<std::string> keep_newest;
  ModuleNames module_names = ModuleNames::automatic;
};

struct MergePlan {
  std::vector<PlannedFile> files;
  MergedWheel manifest;
  std::vector<std::string> notes;
};

// Without METADATA, WHEEL and RECORD. Throws, naming it, for a member that cannot be merged.
MergePlan plan_merge(const std::vector<MergeInput>& inputs, const MergeOptions& options);

}  // namespace kw
