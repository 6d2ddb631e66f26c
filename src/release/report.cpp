#include "release/report.h"

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/process.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "model/finding_json.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;

std::string count_of(std::size_t count, std::string_view noun) {
  return format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string gpus_served(const ReleasedWheel& wheel) {
  std::vector<std::string> archs;
  for (const GpuSupport& gpu : wheel.gpus) {
    if (gpu.support == Support::native) archs.push_back(gpu.arch.str());
  }
  return archs.empty() ? "-" : join(archs, " ");
}

std::string describe_tests(const std::vector<Candidate>& wheels) {
  std::map<std::string, std::set<std::string>> passes;
  for (const Candidate& candidate : wheels) {
    for (const TestRun& run : candidate.wheel.tests) {
      if (run.ok) passes[run.gpus.empty() ? "no GPU" : join(run.gpus, ", ")].insert(run.cell);
    }
  }
  std::string text;
  for (const auto& [gpus, cells] : passes)
    text += format("Tests: {} passed on {}\n", count_of(cells.size(), "cell"), gpus);
  return text;
}

std::string describe_files(const ReleaseRequest& request) {
  if (request.base_url.empty()) return {};
  if (!request.assets.empty())
    return format("Upload the files of {} to {}\n", request.assets, request.base_url);
  return format("Upload the wheels, and the index's .whl.metadata files, to {}\n",
                request.base_url);
}

}  // namespace

std::string release_text(const ReleaseRequest& request, const ReleaseResult& result, bool colour) {
  const std::vector<Candidate>& wheels = result.set.wheels;
  std::vector<std::vector<std::string>> rows;
  std::set<std::string> variants;
  for (const Candidate& candidate : wheels) {
    const ReleasedWheel& wheel = candidate.wheel;
    variants.insert(wheel.variant);
    rows.push_back({wheel.variant, wheel.file_name(), format_size(wheel.size), gpus_served(wheel)});
  }
  std::ranges::sort(rows);
  rows.insert(rows.begin(), {"variant", "wheel", "size", "native on"});
  for (std::string& title : rows.front()) title = paint(title, Colour::bold, colour);

  const std::size_t cells = request.wheels.cells.size();
  std::string text =
      format("{}\n{} {}: {} in {}, checked; {}\n", format_table(rows), wheels.front().wheel.project,
             wheels.front().wheel.version.without_local(), count_of(wheels.size(), "wheel"),
             count_of(variants.size(), "variant"),
             cells == 0 ? "no plan tells whether any is missing"
                        : format("complete for the plan's {}", count_of(cells, "cell")));
  text += describe_tests(wheels);
  if (!request.index.empty()) {
    text += format("Index: {} added to {}; its page is {}\n{}", count_of(result.added, "wheel"),
                   request.index, request.index / "index.html", describe_files(request));
  }
  if (!request.pypi.empty())
    text += format("PyPI: {} in {}\n", count_of(result.twins.size(), "twin"), request.pypi);
  return text;
}

std::string release_json(const ReleaseRequest& request, const ReleaseResult& result) {
  Json wheels = Json::array();
  std::set<std::string> served;
  for (const Candidate& candidate : result.set.wheels) {
    const ReleasedWheel& wheel = candidate.wheel;
    served.insert(candidate.cells.begin(), candidate.cells.end());
    wheels.push_back(
        {{"file", is_file(candidate.path) ? candidate.path.native() : wheel.file_name()},
         {"project", wheel.project},
         {"version", wheel.version.str()},
         {"variant", wheel.variant},
         {"cells", candidate.cells},
         {"size", wheel.size},
         {"sha256", wheel.sha256},
         {"url", or_null(wheel.url)},
         {"tests", test_runs_json(wheel.tests)}});
  }
  Json missing = Json::array();
  for (const Cell& cell : request.wheels.cells) {
    if (!served.contains(cell.name())) missing.push_back(cell.name());
  }
  Json twins = Json::array();
  for (const fs::path& twin : result.twins) twins.push_back(twin.native());
  return dump_json({{"schema", 1},
                    {"ok", !result.refused()},
                    {"planned", !request.wheels.cells.empty()},
                    {"missing", missing},
                    {"findings", findings_as_json(result.set.findings)},
                    {"wheels", wheels},
                    {"added", result.added},
                    {"twins", twins}});
}

Error selection_error(const InstallTarget& target, const Selection& selection) {
  // The newest version of each variant: the older ones mostly say the same.
  std::set<std::string> seen;
  std::vector<std::string> lines;
  for (const PassedOver& offer : selection.passed_over) {
    if (seen.insert(offer.variant).second)
      lines.push_back(
          format("{} {}: {}", offer.variant, offer.version.without_local(), offer.reason));
  }
  return Error(format("no wheel of {} fits {}", selection.project, target.describe()),
               join(lines, "\n"), "use an environment that one of them fits, or build from source");
}

std::string selection_json(const InstallTarget& target, const Selection& selection) {
  Json json = {{"schema", 1},
               {"ok", selection.wheel.has_value()},
               {"target", target.describe()},
               {"wheel", nullptr},
               {"commands", Json::array()},
               {"warnings", selection.warnings},
               {"passed_over", Json::array()}};
  if (const auto& wheel = selection.wheel) {
    json["wheel"] = {{"file", wheel->name.str()},
                     {"project", wheel->project},
                     {"version", wheel->version.str()},
                     {"variant", wheel->variant},
                     {"sha256", wheel->sha256}};
  }
  for (const Words& words : selection.commands) json["commands"].push_back(format_command(words));
  for (const PassedOver& offer : selection.passed_over) {
    json["passed_over"].push_back(
        {{"version", offer.version.str()}, {"variant", offer.variant}, {"reason", offer.reason}});
  }
  return dump_json(json);
}

}  // namespace kw
