#include "release/set_rules.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "release/merge/merge_input.h"
#include "release/variant.h"

namespace kw {
namespace {

// "1.0 (a, b); 1.1 (c)", if the wheels differ in `property`. Those without it do not count.
template <typename Property>
std::optional<std::string> disagreement(const WheelSet& set, Property property) {
  using Shared = typename std::invoke_result_t<Property, const Candidate&>::value_type;
  std::map<Shared, std::vector<std::string>> groups;
  for (const Candidate& candidate : set.wheels) {
    if (const auto value = property(candidate)) groups[*value].push_back(candidate.title());
  }
  if (groups.size() < 2) return std::nullopt;
  std::vector<std::string> parts;
  parts.reserve(groups.size());
  for (const auto& [value, titles] : groups)
    parts.push_back(format("{} ({})", value, name_some(titles, 12)));
  return join(parts, "; ");
}

std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace

void require_one_version(WheelSet& set) {
  if (const auto projects =
          disagreement(set, [](const Candidate& c) { return std::optional(c.wheel.project); })) {
    set.findings.push_back({"projects-mixed", Severity::error, "",
                            "the wheels are of several projects: " + *projects,
                            "release each from a folder of its own; they can share an index"});
    return;
  }
  auto versions = disagreement(
      set, [](const Candidate& c) { return std::optional(c.wheel.version.without_local()); });
  if (!versions) {
    versions = disagreement(set, [](const Candidate& c) {
      return unless_empty(split_label(c.wheel.version).revision);
    });
  }
  if (versions) {
    set.findings.push_back({"versions-mixed", Severity::error, "",
                            "the wheels are of several versions: " + *versions,
                            "build the older ones again, or move them away"});
  } else if (const auto sources = disagreement(set, [](const Candidate& c) {
               return unless_empty(c.build ? c.build->source_digest.substr(0, 12) : "");
             })) {
    set.findings.push_back({"sources-mixed", Severity::warning, "",
                            "the wheels were built from different source trees: " + *sources,
                            "run `kernelwheel build` again, which rebuilds the stale cells"});
  }
}

void require_every_cell(const std::vector<Cell>& cells, WheelSet& set) {
  std::set<std::string> served;
  for (const Candidate& candidate : set.wheels)
    served.insert(candidate.cells.begin(), candidate.cells.end());
  for (const Cell& cell : cells) {
    if (served.contains(cell.name())) continue;
    add_finding_about(cell.name(),
                      {"cell-missing", Severity::error, "", "planned, but no wheel serves it",
                       "run `kernelwheel build`, or release part of the plan with --only"},
                      set.findings);
  }
}

void require_recorded_bytes(WheelSet& set) {
  for (const Candidate& candidate : set.wheels) {
    if (!candidate.build || candidate.build->wheel_sha256 == candidate.wheel.sha256) continue;
    add_finding_about(
        candidate.title(),
        {"wheel-altered", Severity::error, "", "the wheel is not the one that was built and tested",
         "run `kernelwheel build` again"},
        set.findings);
  }
}

void merge_copies(WheelSet& set) {
  std::vector<Candidate> kept;
  std::map<std::string, std::size_t> places;
  for (Candidate& candidate : set.wheels) {
    const auto [place, is_new] = places.emplace(candidate.wheel.identity(), kept.size());
    if (is_new) {
      kept.push_back(std::move(candidate));
      continue;
    }
    Candidate& first = kept[place->second];
    if (first.wheel.sha256 != candidate.wheel.sha256) {
      set.findings.push_back(
          {"name-clash", Severity::error, "",
           format("{} and {} differ, but would be one file of the variant {}", first.path,
                  candidate.path, first.wheel.variant),
           "keep one of them, or tell them apart with `kernelwheel retag --local`"});
      continue;
    }
    for (const std::string& cell : candidate.cells) {
      if (std::ranges::count(first.cells, cell) == 0) first.cells.push_back(cell);
    }
    for (const TestRun& run : candidate.wheel.tests) add_test_run(run, first.wheel.tests);
    for (const BuildTimes& build : candidate.wheel.builds) {
      if (std::ranges::count(first.wheel.builds, build.cell, &BuildTimes::cell) == 0)
        first.wheel.builds.push_back(build);
    }
  }
  set.wheels = std::move(kept);
}

void require_clean_checks(WheelSet& set) {
  for (const Candidate& candidate : set.wheels) {
    for (const Finding& finding : candidate.wheel.findings) {
      if (finding.severity != Severity::note)
        add_finding_about(candidate.title(), finding, set.findings);
    }
  }
}

void require_passed_tests(WheelSet& set, bool is_demanded) {
  for (const Candidate& candidate : set.wheels) {
    const ReleasedWheel& wheel = candidate.wheel;
    for (const TestRun& run : wheel.tests) {
      if (run.ok) continue;
      // A machine without a GPU has no say against one that has.
      const bool is_overruled =
          run.gpus.empty() && std::ranges::any_of(wheel.tests, [&](const TestRun& other) {
            return other.ok && other.cell == run.cell && (other.had_command || !run.had_command);
          });
      if (is_overruled) continue;
      add_finding_about(
          run.cell,
          {"test-failed", Severity::error, "",
           "its test failed on " + (run.gpus.empty() ? "no GPU" : join(run.gpus, ", ")),
           "see the cell's test.log, and run `kernelwheel test` again"},
          set.findings);
    }
    if (!is_demanded && !(candidate.build && candidate.build->deferred_tests)) continue;
    const bool needs_command = candidate.build && candidate.build->has_test_command;
    const bool needs_gpu = wheel.stack.toolkit && wheel.stack.toolkit->vendor.is_gpu();
    for (const std::string& cell :
         candidate.cells.empty() ? std::vector{candidate.title()} : candidate.cells) {
      if (std::ranges::any_of(wheel.tests, [&](const TestRun& run) {
            return run.ok && run.cell == cell && (!needs_gpu || !run.gpus.empty()) &&
                   (!needs_command || run.had_command);
          }))
        continue;
      add_finding_about(
          cell,
          {"wheel-untested", is_demanded ? Severity::error : Severity::warning, "",
           format("it has not passed `kernelwheel test`{}{}", needs_gpu ? " on a GPU" : "",
                  needs_command ? " with its test-command" : ""),
           "run that on a machine with such a GPU, and bring its records back"},
          set.findings);
    }
  }
}

void list_by_toolkit(WheelSet& set) {
  for (Candidate& candidate : set.wheels) {
    ReleasedWheel& wheel = candidate.wheel;
    if (!wheel.stack.torch || candidate.merged) continue;
    const std::string toolkit = without_torch(Version::parse("0+" + wheel.variant)).local();
    if (toolkit != wheel.variant) wheel.also_in = toolkit.empty() ? "default" : toolkit;
    if (pinned_torch(wheel.torch_requirements) == wheel.stack.torch &&
        !wheel.version.local().empty())
      continue;
    add_finding_about(
        candidate.title(),
        {"toolkit-index-unpinned", Severity::error, "",
         "in an index of several torch versions, a wheel must have a label and pin its torch",
         "build with pin-torch = true"},
        set.findings);
  }
}

void add_finding_about(const std::string& title, Finding finding, Findings& findings) {
  if (!finding.member.empty()) finding.message.insert(0, finding.member + ": ");
  const auto equal = std::ranges::find_if(findings, [&](const Finding& other) {
    return other.code == finding.code && other.severity == finding.severity &&
           other.message == finding.message;
  });
  if (equal != findings.end()) {
    equal->member += ", " + title;
    return;
  }
  finding.member = title;
  findings.push_back(std::move(finding));
}

}  // namespace kw
