#include "release/merge/merge_input.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "check/python_claims.h"
#include "check/torch_use.h"
#include "model/gpu/torch_table.h"
#include "model/plan/cell.h"
#include "release/device_section.h"
#include "release/variant.h"

namespace kw {

namespace {

constexpr std::size_t most_merge_inputs = 256;
// Of all inputs together; each takes 32 KiB.
constexpr std::size_t most_checkpoints = 2048;

void thin_indexes(Contents& contents, std::size_t allowed) {
  std::size_t count = 0;
  for (const CheckedBinary& binary : contents.binaries) count += binary.index.size();
  const std::size_t step = (count / allowed) + 1;
  for (CheckedBinary& binary : contents.binaries) {
    DeflateIndex thin;
    for (std::size_t i = 0; i < binary.index.size(); i += step)
      thin.push_back(std::move(binary.index[i]));
    binary.index = std::move(thin);
  }
}

std::optional<Version> torch_of(const MergeInput& input, const std::optional<BuildSummary>& build) {
  const bool is_bound = torch_use_of(input.contents).is_bound;
  if (build && build->torch && is_bound) return Version::parse(build->torch->series());
  if (input.stack.torch) return input.stack.torch;
  if (auto pinned = pinned_torch(torch_requirements_of(input.wheel().metadata()));
      pinned || !is_bound)
    return pinned;
  throw Error(format("it is unknown which torch {} is for", input.wheel().zip().path()),
              "it works with only one, but neither its label nor its requirements name it",
              "label it, as with `kernelwheel retag --local cu130torch2.11`");
}

// A cell to test a wheel of another tool in; none if the tables cannot tell one.
std::vector<std::string> likely_cells(const MergeInput& input) {
  const WheelName& name = input.wheel().name();
  const auto cpu = cpu_of_tag(name.platform_tags.front());
  const auto python =
      input.cell.python ? input.cell.python : PythonVersion::try_parse(name.python_tags.front());
  if (!cpu || !python) return {};
  Cell cell{.python = *python, .toolkit = input.stack.toolkit.value_or(Toolkit()), .cpu = *cpu};
  for (const TorchRelease& release : torch_releases()) {
    if (!input.cell.torch || release.version.series() != input.cell.torch->series() ||
        !allows_torch(input.contents, release.version))
      continue;
    cell.torch = release.version;
    if (!release.on_pypi.contains(*cpu)) continue;
    const Toolkit& usual = release.on_pypi.at(*cpu);
    if (!input.stack.toolkit || (input.stack.names_only_major && usual.same_major(cell.toolkit)))
      cell.toolkit = usual;
  }
  if (input.cell.torch && !cell.torch) return {};
  return {cell.name()};
}

MergeInput read_merge_input(const fs::path& path, const ReadBuild& read_build) {
  MergeInput input{read_sound_contents(path)};
  const WheelName& name = input.wheel().name();
  if (MergedWheel::of(input.wheel()))
    throw Error(format("{} is merged already", path), {},
                "merge all the wheels that it was made of, with the new ones");
  input.version = without_torch(Version::parse(name.version));
  input.stack = read_label(name.version);
  auto build = read_build(path.parent_path());
  if (build && build->wheel != name.str()) build.reset();
  if (build) input.stack = {build->toolkit, input.stack.torch};
  for (const CheckedBinary& binary : input.contents.binaries) {
    const auto major = linked_cuda_major(binary);
    if (major && !input.stack.toolkit)
      input.stack = {Toolkit{Vendor::named("cuda")[0], *major}, input.stack.torch, true};
  }
  if (name.abi_tags.size() == 1 && name.abi_tags[0].starts_with("cp"))
    input.cell.python = PythonVersion::try_parse(name.abi_tags[0]);
  input.cell.torch = torch_of(input, build);
  input.cell.names = build ? build->also_serves : likely_cells(input);
  if (build) input.cell.names.insert(input.cell.names.begin(), build->times.cell);
  return input;
}

void require_alike(const MergeInput& first, const MergeInput& other) {
  const auto require = [&](const char* what, const auto& property, const char* hint) {
    if (property(first) == property(other)) return;
    throw Error(
        format("{} and {} cannot be merged", first.wheel().zip().path(),
               other.wheel().zip().path()),
        format("they differ in their {}: {} and {}", what, property(first), property(other)), hint);
  };
  const char* apart = "merge the wheels of each apart; `release --merge` does that";
  require(
      "project",
      [](const MergeInput& one) { return canonical_package_name(one.wheel().name().distribution); },
      "name the wheels of one project");
  require(
      "version", [](const MergeInput& one) { return one.version.without_local(); },
      "name the wheels of one version");
  require(
      "platform",
      [](const MergeInput& one) {
        const std::string& tag = one.wheel().name().platform_tags.front();
        const auto cpu = cpu_of_tag(tag);
        return cpu && contains(tag, "linux")
                   ? (tag.starts_with("musl") ? "musl " : "") + cpu_arch_name(*cpu)
                   : tag;
      },
      apart);
  require(
      "toolkit",
      [](const MergeInput& one) { return one.stack.toolkit.value_or(Toolkit()).title(); }, apart);
  require(
      "label", [](const MergeInput& one) { return "+" + one.version.local(); },
      "only torch may differ in it; `kernelwheel retag` changes a label");
  require(
      "Python ABI",
      [](const MergeInput& one) {
        const WheelName& name = one.wheel().name();
        return one.cell.python
                   ? "one for each Python"
                   : format("{}-{}", join(name.python_tags, "."), join(name.abi_tags, "."));
      },
      "publish them side by side, as installers tell them apart");
  require(
      "need of torch",
      [](const MergeInput& one) {
        return std::string_view(one.cell.torch ? "one version" : "any");
      },
      apart);
}

bool have_same_members(const MergeInput& left, const MergeInput& right) {
  return std::ranges::equal(left.contents.members, right.contents.members, {}, &Member::sha256,
                            &Member::sha256);
}

}  // namespace

Version without_torch(const Version& version) {
  std::string label = version.local();
  for (const std::string_view word : {"torch", "pt"}) {
    for (auto at = label.find(word); at != label.npos; at = label.find(word, at + 1)) {
      const bool begins = at == 0 || std::isalpha(static_cast<unsigned char>(label[at - 1])) == 0;
      std::size_t end = at + word.size();
      // Up to three numbers, but not a date that follows them.
      for (std::size_t from = end, count = 0; begins && count < 3; ++count, from = end + 1) {
        const std::size_t stop =
            std::min(label.find_first_not_of("0123456789", from), label.size());
        if (stop <= from || (count > 0 && stop - from > 2)) break;
        end = stop;
        if (end == label.size() || label[end] != '.') break;
      }
      if (end > at + word.size()) label.erase(at, end - at);
    }
  }
  label = join(split_any(label, "."), ".");
  return Version::parse(version.without_local().str() + (label.empty() ? "" : "+" + label));
}

std::vector<MergeInput> read_merge_inputs(const std::vector<fs::path>& wheels,
                                          const ReadBuild& read_build, unsigned threads) {
  if (wheels.size() > most_merge_inputs)
    throw Error::usage(format("{} wheels are too many to merge", wheels.size()),
                       format("the limit is {}", most_merge_inputs));
  std::vector<MergeInput> read(wheels.size());
  parallel_for(wheels.size(), std::min(threads, 4U), [&](std::size_t i) {
    read[i] = read_merge_input(wheels[i], read_build);
    thin_indexes(read[i].contents, most_checkpoints / wheels.size());
  });
  const auto key = [](const MergeInput& input) {
    return std::pair(input.cell.torch, input.cell.python);
  };
  std::ranges::stable_sort(read, std::greater(), key);
  std::vector<MergeInput> inputs;
  for (MergeInput& input : read) {
    if (!inputs.empty()) require_alike(inputs.front(), input);
    if (inputs.empty() || key(inputs.back()) != key(input)) {
      inputs.push_back(std::move(input));
      continue;
    }
    if (!have_same_members(inputs.back(), input)) {
      throw Error(format("{} and {} cannot be merged", inputs.back().wheel().zip().path(),
                         input.wheel().zip().path()),
                  format("they differ, but both are for {}", input.cell.title()), "leave one out");
    }
    std::set<std::string> names(input.cell.names.begin(), input.cell.names.end());
    names.insert(inputs.back().cell.names.begin(), inputs.back().cell.names.end());
    inputs.back().cell.names.assign(names.begin(), names.end());
  }
  return inputs;
}

}  // namespace kw
