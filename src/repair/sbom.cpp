#include "repair/sbom.h"

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/program.h"
#include "base/read_json.h"
#include "base/text.h"
#include "base/url.h"
#include "model/python/requirement.h"
#include "repair/installed_packages.h"

namespace kw {
namespace {
using Json = nlohmann::ordered_json;
}  // namespace

std::string make_sbom(const WheelName& wheel, const RepairPlan& plan, const std::string& earlier,
                      const fs::path& root) {
  std::set<fs::path> files;
  for (const BinaryPlan& step : plan.binaries) {
    if (step.file_digest) files.insert(step.binary->file);
  }
  const auto owners = find_owners(files, root);

  Json components = Json::array();
  Json references = Json::array();
  const auto add = [&](const Json& component) {
    if (!component.contains("bom-ref")) return;
    if (std::ranges::count(references, component["bom-ref"]) != 0) return;
    references.push_back(component["bom-ref"]);
    components.push_back(component);
  };
  if (const Json old = try_parse_json(earlier); old.contains("components")) {
    for (const Json& component : old["components"]) add(component);
  }
  for (const BinaryPlan& step : plan.binaries) {
    if (!step.file_digest) continue;
    const fs::path& file = step.binary->file;
    Json component = {
        {"type", "library"},
        {"bom-ref", *step.changes.soname},
        {"name", file.filename().native()},
        {"hashes", Json::array({{{"alg", "SHA-256"}, {"content", step.file_digest->hex()}}})}};
    if (const auto owner = owners.find(file); owner != owners.end()) {
      component["name"] = owner->second.name;
      component["version"] = owner->second.version;
      component["purl"] = owner->second.purl;
    }
    add(component);
  }

  // Without the local label, which `retag` may change.
  const std::string version = wheel.version.substr(0, wheel.version.find('+'));
  const std::string name = canonical_package_name(wheel.distribution);
  const std::string purl =
      format("pkg:pypi/{}@{}", percent_encoded(name), percent_encoded(version));
  const Json subject = {
      {"type", "library"}, {"bom-ref", purl}, {"name", name}, {"version", version}, {"purl", purl}};
  const Json tool = {{"name", "kernelwheel"}, {"version", own_version()}};
  const Json sbom = {{"bomFormat", "CycloneDX"},
                     {"specVersion", "1.4"},
                     {"version", 1},
                     {"metadata", {{"component", subject}, {"tools", Json::array({tool})}}},
                     {"components", components},
                     {"dependencies", Json::array({{{"ref", purl}, {"dependsOn", references}}})}};
  return dump_json(sbom);
}

}  // namespace kw
