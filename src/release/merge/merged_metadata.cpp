#include "release/merge/merged_metadata.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "model/gpu/torch_table.h"
#include "release/variant.h"

namespace kw {

namespace {

using MergeInputs = std::vector<const MergeInput*>;

// Markers cannot tell a free-threaded Python from the other.
std::map<unsigned, MergeInputs> by_minor_python(const std::vector<MergeInput>& inputs) {
  std::map<unsigned, MergeInputs> groups;
  for (const MergeInput& input : inputs)
    groups[input.cell.python.value_or(PythonVersion()).minor].push_back(&input);
  return groups;
}

// The most demanding of them.
std::vector<std::string> common_platform(const std::vector<MergeInput>& inputs) {
  const auto demand = [](const MergeInput& input) {
    Version oldest = Version::parse("999");
    for (const std::string& text : input.wheel().name().platform_tags) {
      if (const auto tag = PlatformTag::try_parse(text))
        oldest = std::min(oldest, tag->libc_version);
    }
    return oldest;
  };
  return std::ranges::max_element(inputs, {}, demand)->wheel().name().platform_tags;
}

WheelName merged_name(const std::vector<MergeInput>& inputs) {
  WheelName name = inputs.front().wheel().name();
  name.version = inputs.front().version.str();
  name.platform_tags = common_platform(inputs);
  if (!inputs.front().cell.python) return name;
  // No Python has another's ABI, so the pairs that cross match nothing.
  std::set<std::string> pythons;
  std::set<std::string> abis;
  for (const MergeInput& input : inputs) {
    pythons.insert(PythonVersion{input.cell.python->minor}.tag());
    abis.insert(input.cell.python->tag());
  }
  name.python_tags.assign(pythons.begin(), pythons.end());
  name.abi_tags.assign(abis.begin(), abis.end());
  return name;
}

std::string torch_range(const MergeInputs& inputs) {
  std::set<Version> series;
  for (const MergeInput* input : inputs) series.insert(input->cell.torch.value());
  const Version& oldest = *series.begin();
  const Version& newest = *series.rbegin();
  if (oldest.part(0) != newest.part(0))
    throw Error(format("torch {} and {} cannot be in one wheel", oldest, newest),
                "no requirement admits just those", "merge each major version apart");
  std::string text = series.size() == 1
                         ? format("torch=={}.*", oldest)
                         : format("torch>={},<{}.{}", oldest, newest.part(0), newest.part(1) + 1);
  for (std::uint64_t minor = oldest.part(1); minor < std::min(newest.part(1), oldest.part(1) + 100);
       ++minor) {
    const Version between = Version::parse(format("{}.{}", oldest.part(0), minor));
    if (!series.contains(between)) text += format(",!={}.*", between);
  }
  for (const TorchRelease& release : torch_releases()) {
    if (std::ranges::any_of(inputs, [&](const MergeInput* input) {
          return input->cell.torch->series() == release.version.series() &&
                 !allows_torch(input->contents, release.version) &&
                 !contains(join(torch_requirements_of(input->wheel().metadata()), ""), "+");
        }))
      text += format(",!={}", release.version);
  }
  return text;
}

// Less the one on torch, where that is a cell's own.
std::vector<std::string> other_requirements(const MergeInput& input) {
  std::vector<std::string> texts = input.wheel().metadata().all("Requires-Dist");
  std::erase_if(texts, [&](const std::string& text) {
    const auto requirement = Requirement::try_parse(text);
    return input.cell.torch && requirement && requirement->name == "torch" &&
           !contains(requirement->marker, "extra");
  });
  return texts;
}

std::vector<std::string> requirements_for_python(const MergeInputs& inputs) {
  std::vector<std::string> texts = other_requirements(*inputs.front());
  const std::set<std::string> first(texts.begin(), texts.end());
  for (const MergeInput* input : inputs) {
    const std::vector<std::string> own = other_requirements(*input);
    std::vector<std::string> differing;
    std::ranges::set_symmetric_difference(first, std::set(own.begin(), own.end()),
                                          std::back_inserter(differing));
    if (differing.empty()) continue;
    throw Error(
        format("the wheels for {} and for {} require different packages",
               inputs.front()->cell.title(), input->cell.title()),
        format("only one has {}, and installers cannot choose by torch", name_some(differing)),
        "give them the same requirements, or publish them apart");
  }
  if (inputs.front()->cell.torch) texts.insert(texts.begin(), torch_range(inputs));
  return texts;
}

std::vector<std::string> merged_requirements(const std::vector<MergeInput>& inputs) {
  const auto groups = by_minor_python(inputs);
  std::vector<std::string> texts;
  std::map<std::string, std::set<std::string>> markers;
  for (const auto& [minor, group] : groups) {
    for (const std::string& text : requirements_for_python(group)) {
      if (!markers.contains(text)) texts.push_back(text);
      markers[text].insert(format("python_version == \"3.{}\"", minor));
    }
  }
  for (std::string& text : texts) {
    const std::set<std::string>& wanted = markers.at(text);
    if (wanted.size() == groups.size()) continue;
    auto requirement = Requirement::try_parse(text);
    if (!requirement)
      throw Error(format("only some of the wheels require {}", text), "it is no valid requirement");
    const std::string pythons = join(wanted, " or ");
    requirement->marker = requirement->marker.empty()
                              ? pythons
                              : format("({}) and ({})", requirement->marker, pythons);
    text = requirement->str();
  }
  return texts;
}

}  // namespace

MergedMetadata merge_metadata(const std::vector<MergeInput>& inputs,
                              std::vector<std::string>& notes) {
  const Wheel& first = inputs.front().wheel();
  const WheelName name = merged_name(inputs);
  MetadataFile metadata = first.metadata();
  metadata.set("Version", {name.version});
  metadata.set("Requires-Dist", merged_requirements(inputs));
  for (const MergeInput& input : inputs) {
    if (input.wheel().metadata().first("Requires-Python") == metadata.first("Requires-Python"))
      continue;
    // Each may allow only its own Python, which the tags say as well.
    metadata.set("Requires-Python", {});
    notes.emplace_back("Requires-Python differs among the wheels, so it is left to the tags");
    break;
  }
  MetadataFile wheel_file = first.wheel_file();
  wheel_file.set("Tag", name.tags());
  return {name, metadata.text(), wheel_file.text()};
}

}  // namespace kw
