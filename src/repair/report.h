// What `repair`, `show` and `retag` found and did, as values and as text.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "repair/plan.h"

namespace kw {

struct ChangedBinary {
  std::string member;
  ElfChanges changes;
};

struct RepairReport {
  fs::path input;
  fs::path output;  // after a dry run, where it would be
  std::vector<std::string> platform_tags;
  std::vector<std::string> tag_limits;  // why no older tag is met
  std::vector<LibraryDecision> libraries;
  std::vector<ChangedBinary> changed;
  std::vector<std::string> warnings;
};

struct ShowReport {
  fs::path input;
  bool pure = false;
  // What it may claim as it is, and once repaired. Nothing if a repair would fail.
  std::string tag;
  std::optional<std::string> repaired_tag;
  std::vector<std::string> tag_limits;
  std::map<std::string, std::set<std::string>> versions;  // needed from each system library
  std::vector<LibraryDecision> libraries;
  std::vector<std::string> build_run_paths;  // entries that name the build machine
  std::vector<std::string> warnings;
  // Of a merged wheel: its Pythons and torch versions.
  std::string serves;
};

// Why a library is or is not bundled, such as "torch provides it, in torch/lib".
std::string reason_for(const LibraryDecision& library);

// A line for each library that is bundled, left out or rebound, and each run path that changes.
std::vector<std::string> report_lines(const RepairReport& report);

std::string format_report(const RepairReport& report, bool dry_run);
std::string format_report(const ShowReport& report);

// Each is one JSON document with a `schema` number, described in docs/repair.md.
std::string repairs_as_json(const std::vector<RepairReport>& reports, bool dry_run);
std::string retags_as_json(const std::vector<RepairReport>& reports);
std::string shows_as_json(const std::vector<ShowReport>& reports);

}  // namespace kw
