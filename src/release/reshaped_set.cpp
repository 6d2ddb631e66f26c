#include "release/reshaped_set.h"

#include <algorithm>

#include "base/text.h"
#include "release/gpu_families.h"
#include "release/merge/merge.h"
#include "release/slim/slim.h"

namespace kw {

namespace {

// What the set's new wheels were made of, by their paths.
using WheelOrigins = std::map<fs::path, std::vector<const Candidate*>>;

void replace_wheels(WheelSetRequest request, const fs::path& folder, const WheelOrigins& origins,
                    WheelSet& set) {
  request.folder = folder;
  request.skipped_folders.clear();
  // The wheels that they were made of have been held to it.
  request.requires_tests = false;
  WheelSet made = examine_wheels(request);
  for (Candidate& candidate : made.wheels) {
    ReleasedWheel& wheel = candidate.wheel;
    const bool has_cells = !candidate.cells.empty();
    for (const Candidate* origin : origins.at(candidate.path)) {
      if (!has_cells) std::ranges::copy(origin->cells, std::back_inserter(candidate.cells));
      std::ranges::copy(origin->wheel.builds, std::back_inserter(wheel.builds));
      for (const TestRun& run : origin->wheel.tests) add_test_run(run, wheel.tests);
      if (!origin->wheel.stack.toolkit) continue;
      wheel.stack.toolkit = origin->wheel.stack.toolkit;
      wheel.stack.names_only_major = origin->wheel.stack.names_only_major;
    }
  }
  for (Finding& finding : made.findings) {
    if (finding.severity == Severity::error ||
        std::ranges::count(set.findings, finding.code, &Finding::code) == 0)
      set.findings.push_back(std::move(finding));
  }
  set.wheels = std::move(made.wheels);
}

WriteOptions options_for(const WheelSetRequest& request, const fs::path& folder,
                         std::size_t place) {
  return WriteOptions::for_folder(folder / std::to_string(place), *request.settings.host);
}

}  // namespace

void merge_set(const WheelSetRequest& request, const MergeOptions& options, const fs::path& folder,
               WheelSet& set) {
  std::map<std::string, std::vector<const Candidate*>> groups;
  for (const Candidate& candidate : set.wheels) {
    const ReleasedWheel& wheel = candidate.wheel;
    const std::string& abi = wheel.name.abi_tags.front();
    groups[format("{} {} {} {}", without_torch(wheel.version), wheel.toolkit_title(),
                  wheel.serves(CpuArch::x86_64), abi.starts_with("cp") ? "" : abi)]
        .push_back(&candidate);
  }
  WheelOrigins origins;
  for (const auto& [key, group] : groups) {
    const MergeReport report =
        merge_wheels({collect(group, [](const Candidate* one) { return one->path; }),
                      request.read_build, options, options_for(request, folder, origins.size())});
    origins[report.output] = group;
    for (const std::string& note : report.notes)
      set.findings.push_back(
          {"merge-note", Severity::note, report.output.filename(), note, "see docs/one-wheel.md"});
  }
  replace_wheels(request, folder, origins, set);
}

void split_set(const WheelSetRequest& request, const fs::path& folder, WheelSet& set) {
  WheelOrigins origins;
  for (const Candidate& candidate : set.wheels) {
    auto families = gpu_families_of(candidate.wheel);
    // One that cannot be split is only copied.
    if (families.size() < 2) families = {{"", {}}};
    for (const auto& [family, archs] : families) {
      const std::string label =
          join(split_any(format("{}.{}", candidate.wheel.version.local(), family), "."), ".");
      const SlimReport report = slim_wheel({.wheel = candidate.path,
                                            .options = {archs},
                                            .output = options_for(request, folder, origins.size()),
                                            .label = label});
      origins[report.output] = {&candidate};
    }
  }
  // Their labels are no longer the plan's.
  WheelSetRequest unplanned = request;
  unplanned.cells.clear();
  replace_wheels(unplanned, folder, origins, set);
}

}  // namespace kw
