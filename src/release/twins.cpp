#include "release/twins.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "model/gpu/torch_table.h"
#include "release/gpu_families.h"
#include "release/set_rules.h"
#include "repair/repair.h"

namespace kw {
namespace {

// Tells of the first two that would become one file, if any would.
std::string find_clash(const std::vector<const Candidate*>& chosen) {
  std::map<std::string, const Candidate*> first_of;
  for (const Candidate* candidate : chosen) {
    ReleasedWheel twin = candidate->wheel;
    twin.variant.clear();
    twin.version = twin.version.without_local();
    twin.name.version = twin.version.str();
    const auto [first, is_new] = first_of.emplace(twin.identity(), candidate);
    if (!is_new) {
      return format("{} and {} would both become {}", first->second->path, candidate->path,
                    twin.name);
    }
  }
  return {};
}

bool has_description(const MetadataFile& metadata) {
  const std::string text = replace_all(metadata.text(), "\r\n", "\n");
  return metadata.first("Description") ||
         !trim(text.substr(std::min(text.find("\n\n"), text.size()))).empty();
}

// What PyPI accepts, but its users or twine will not like.
Findings doubts_about(const Candidate& candidate) {
  Findings doubts;
  const MetadataFile metadata(candidate.metadata);
  if (!has_description(metadata) || !metadata.first("Description-Content-Type")) {
    doubts.push_back({"pypi-description", Severity::warning, "",
                      "`twine check --strict` wants a long description and its content type",
                      "set `readme` in pyproject.toml"});
  }
  for (const std::string& text : metadata.all("Requires-Dist")) {
    const auto requirement = Requirement::try_parse(text);
    if (!requirement || !contains(requirement->specifiers.str(), "+")) continue;
    doubts.push_back({"pypi-requirement", Severity::warning, "",
                      format("PyPI has no local versions, so it cannot supply {}", *requirement),
                      "require the version without its label"});
  }
  const ReleasedWheel& wheel = candidate.wheel;
  const auto& toolkit = wheel.stack.toolkit;
  const auto series = wheel.newest_torch();
  if (!series || !toolkit || !toolkit->vendor.is_gpu()) return doubts;
  const TorchRelease* torch = find_torch_release(*series);
  if (torch == nullptr) return doubts;
  for (const auto& [cpu, served] : torch->on_pypi) {
    if (!wheel.serves(cpu) || served.same_major(*toolkit)) continue;
    doubts.push_back({"pypi-torch", Severity::warning, "",
                      format("it is for {}, but PyPI's torch {} is for {}", wheel.toolkit_title(),
                             *series, served.title()),
                      "choose the variant that fits PyPI's torch"});
  }
  return doubts;
}

}  // namespace

std::vector<const Candidate*> choose_for_pypi(const WheelSet& set, const std::string& variant) {
  std::string_view wanted = trim(variant);
  consume(wanted, "+");
  std::set<std::string> variants;
  std::vector<const Candidate*> chosen;
  for (const Candidate& candidate : set.wheels) {
    const ReleasedWheel& wheel = candidate.wheel;
    variants.insert(wheel.variant);
    if (wanted.empty() || to_lower(wanted) == wheel.variant ||
        to_lower(wanted) == wheel.version.local())
      chosen.push_back(&candidate);
  }
  const std::string choice = format("choose one of {} with --variant", join(variants, ", "));
  if (chosen.empty()) throw Error::usage(format("there is no variant {}", variant), {}, choice);
  const std::string clash = find_clash(chosen);
  if (std::ranges::any_of(chosen, [&](const Candidate* candidate) {
        return candidate->wheel.variant != chosen.front()->wheel.variant;
      })) {
    throw Error::usage("PyPI can hold only one variant", clash, choice);
  }
  if (!clash.empty()) throw Error("two wheels would have one name on PyPI", clash, "keep only one");
  return chosen;
}

std::vector<fs::path> stage_twins(const std::vector<const Candidate*>& chosen,
                                  std::optional<std::uint64_t> size_limit, Publication& publication,
                                  Findings& findings) {
  std::vector<fs::path> twins;
  for (const Candidate* candidate : chosen) {
    CheckRequest check = candidate->check;
    check.wheel = retag_wheel(candidate->path, "",
                              WriteOptions::for_folder(publication.scratch(), check.variables))
                      .output;
    check.settings.pypi = true;
    check.pypi_size_limit = size_limit.value_or(check.pypi_size_limit);
    for (Finding& finding : check_wheel(check).findings) {
      if (finding.code == "pypi-refuses" && fs::file_size(check.wheel) > check.pypi_size_limit)
        finding.hint = what_would_fit(*candidate, check.pypi_size_limit) +
                       "; or ask PyPI for more, and pass --pypi-limit";
      if (finding.severity == Severity::error)
        add_finding_about(candidate->title(), finding, findings);
    }
    for (const Finding& doubt : doubts_about(*candidate))
      add_finding_about(candidate->title(), doubt, findings);
    publication.add_prepared(check.wheel.filename(), check.wheel);
    twins.push_back(publication.folder() / check.wheel.filename());
  }
  return twins;
}

}  // namespace kw
