#include "model/merged_wheel.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/json.h"
#include "base/read_json.h"
#include "base/text.h"
#include "format/zip/zip_member.h"

namespace kw {

namespace {

constexpr std::uint64_t manifest_schema = 1;
constexpr std::uint64_t largest_manifest = std::uint64_t{16} << 20;
constexpr std::size_t most_merged_cells = 1024;

using TorchesByPython = std::map<std::optional<PythonVersion>, std::set<Version>>;

TorchesByPython torches_by_python(const std::vector<MergedCell>& cells) {
  TorchesByPython torches;
  for (const MergedCell& cell : cells) {
    std::set<Version>& own = torches[cell.python];
    if (cell.torch) own.insert(*cell.torch);
  }
  return torches;
}

std::string python_with_torch(const std::string& pythons, const std::string& torches) {
  if (torches.empty()) return pythons.empty() ? "any Python of its tags" : "Python " + pythons;
  return format("{}torch {}", pythons.empty() ? "" : format("Python {} with ", pythons), torches);
}

}  // namespace

std::string MergedCell::title() const {
  return python_with_torch(python ? python->str() : "", torch ? torch->str() : "");
}

std::string MergedWheel::describe() const {
  std::map<std::string, std::vector<PythonVersion>> alike;
  for (const auto& [python, torches] : torches_by_python(cells)) {
    std::vector<PythonVersion>& pythons = alike[join(torches, ", ")];
    if (python) pythons.push_back(*python);
  }
  return join(
      collect(alike,
              [](const auto& one) { return python_with_torch(join(one.second, ", "), one.first); }),
      "; ");
}

std::vector<Version> MergedWheel::common_torches() const {
  const TorchesByPython torches = torches_by_python(cells);
  std::set<Version> common = torches.begin()->second;
  for (const auto& entry : torches)
    std::erase_if(common, [&](const Version& one) { return !entry.second.contains(one); });
  return {common.begin(), common.end()};
}

std::string MergedWheel::json() const {
  nlohmann::ordered_json json = {{"schema", manifest_schema},
                                 {"kernel_libraries", kernel_libraries}};
  for (const MergedCell& cell : cells) {
    json["cells"].push_back({{"python", or_null(cell.python ? cell.python->str() : "")},
                             {"torch", or_null(cell.torch ? cell.torch->str() : "")},
                             {"names", cell.names},
                             {"binaries", cell.binaries}});
  }
  return dump_json(json);
}

MergedWheel MergedWheel::parse(std::string_view text) {
  try {
    const nlohmann::ordered_json json = parse_json(text);
    if (whole_number(json.at("schema")) <= manifest_schema) {
      MergedWheel merged;
      json.at("kernel_libraries").get_to(merged.kernel_libraries);
      for (const auto& one : json.at("cells")) {
        MergedCell& cell = merged.cells.emplace_back();
        if (!one.at("python").is_null())
          cell.python = PythonVersion::parse(one.at("python").get<std::string>());
        if (!one.at("torch").is_null())
          cell.torch = Version::parse(one.at("torch").get<std::string>());
        one.at("names").get_to(cell.names);
        one.at("binaries").get_to(cell.binaries);
      }
      if (merged.cells.empty() || merged.cells.size() > most_merged_cells)
        throw Error(format("it must have 1 to {} cells", most_merged_cells));
      return merged;
    }
  } catch (const std::exception& error) {
    throw Error(format("{} is damaged", merged_manifest_name), error.what(),
                "merge the wheels again");
  }
  throw Error(format("{} is of a later kernelwheel", merged_manifest_name), {},
              "update kernelwheel");
}

std::optional<MergedWheel> MergedWheel::of(const Wheel& wheel) {
  const ZipEntry* entry =
      wheel.zip().find(format("{}/{}", wheel.dist_info(), merged_manifest_name));
  if (entry == nullptr) return std::nullopt;
  return parse(read_member(wheel.zip(), *entry, largest_manifest));
}

}  // namespace kw
