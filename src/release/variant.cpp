#include "release/variant.h"

#include <algorithm>

#include "base/secrets.h"
#include "base/text.h"
#include "model/gpu/torch_table.h"

namespace kw {
namespace {

// A commit or a date, as setuptools-scm, versioneer and build scripts write them.
bool names_revision(std::string_view part) {
  if (part == "dirty" || part == "git") return true;
  if (!consume(part, "git")) consume(part, "g");
  return part.size() >= 7 && part.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool has_label_of(const ReleasedWheel& wheel, const Cell& cell) {
  return !cell.label.empty() && contains("." + wheel.version.local() + ".", "." + cell.label + ".");
}

bool contradicts(const Label& stack, const Cell& cell) {
  const std::string torch = cell.torch && !cell.any_torch ? cell.torch->series() : "";
  if (stack.torch && stack.torch->series() != torch) return true;
  if (!stack.toolkit) return false;
  return stack.names_only_major ? !stack.toolkit->same_major(cell.toolkit)
                                : *stack.toolkit != cell.toolkit;
}

}  // namespace

LabelParts split_label(const Version& version) {
  std::vector<std::string> variant;
  std::vector<std::string> revision;
  for (const std::string& part : split_any(version.local(), "."))
    (names_revision(part) ? revision : variant).push_back(part);
  return {variant.empty() ? "default" : join(variant, "."), join(revision, ".")};
}

std::optional<Version> pinned_torch(const std::vector<Requirement>& requirements) {
  std::optional<Version> pinned;
  for (const TorchRelease& release : torch_releases()) {
    const bool allowed = std::ranges::all_of(requirements, [&](const Requirement& requirement) {
      return requirement.specifiers.contains(release.version);
    });
    if (!allowed) continue;
    if (pinned && pinned->series() != release.version.series()) return std::nullopt;
    pinned = Version::parse(release.version.series());
  }
  return pinned;
}

std::vector<Requirement> torch_requirements_of(const MetadataFile& metadata) {
  std::vector<Requirement> requirements;
  for (const std::string& text : metadata.all("Requires-Dist")) {
    const auto requirement = Requirement::try_parse(hide_url_secrets(text));
    if (requirement && requirement->name == "torch" && !contains(requirement->marker, "extra"))
      requirements.push_back(*requirement);
  }
  return requirements;
}

bool is_variant_name(const std::string& name) {
  return matches_glob("[a-z0-9]*", name) && !name.starts_with("index.") &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.") == std::string::npos;
}

const Cell* cell_of_same_variant(const ReleasedWheel& wheel, const std::vector<Cell>& cells) {
  std::vector<const Cell*> fitting;
  for (const Cell& cell : cells) {
    if (!contradicts(wheel.stack, cell)) fitting.push_back(&cell);
  }
  const auto lacks_label = [&](const Cell* cell) { return !has_label_of(wheel, *cell); };
  if (!std::ranges::all_of(fitting, lacks_label)) std::erase_if(fitting, lacks_label);
  const bool is_one = !fitting.empty() && std::ranges::all_of(fitting, [&](const Cell* cell) {
    return cell->variant() == fitting.front()->variant();
  });
  return is_one ? fitting.front() : nullptr;
}

}  // namespace kw
