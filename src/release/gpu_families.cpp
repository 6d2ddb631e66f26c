#include "release/gpu_families.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "release/set_rules.h"
#include "release/slim/slim.h"

namespace kw {

namespace {

constexpr std::uint64_t github_asset_size = std::uint64_t{2} << 30;
constexpr std::size_t github_assets = 1000;

}  // namespace

std::map<std::string, std::vector<GpuArch>> gpu_families_of(const ReleasedWheel& wheel) {
  std::map<std::string, std::vector<GpuArch>> families;
  std::string newest;
  for (const GpuSupport& gpu : wheel.gpus) {
    const bool is_nvidia = gpu.arch.family == GpuArch::Family::nvidia;
    const std::string processor = gpu_for(gpu.arch).processor;
    if (gpu.support == Support::native || gpu.support == Support::partial) {
      newest = is_nvidia ? format("sm{}x", gpu.arch.major())
                         : processor.substr(0, processor.size() - 2) + "x";
      families[newest].push_back(gpu.arch);
    } else if (gpu.support == Support::jit && !newest.empty()) {
      // It goes with the family before it, whose PTX it compiles.
      families[newest].push_back(gpu.arch);
    }
  }
  return families;
}

std::string what_would_fit(const Candidate& candidate, std::uint64_t limit) {
  const Contents contents = read_sound_contents(candidate.path);
  const auto sections = collect(contents.binaries, [&](const CheckedBinary& binary) {
    return device_section_of(*contents.wheel, binary);
  });
  const auto size_with = [&](const SlimOptions& options) {
    auto size = static_cast<std::int64_t>(candidate.wheel.size);
    for (const Saving& saving : estimate_savings(contents, sections, options))
      size -= saving.download;
    return static_cast<std::uint64_t>(std::max<std::int64_t>(size, 0));
  };
  const auto describe = [&](std::uint64_t size) {
    return format("about {} ({})", format_size(size), size <= limit ? "fits" : "too large");
  };
  std::string hint = format("`slim --recompress --strip` would leave {}",
                            describe(size_with({.recompress = true, .strip = true})));
  std::vector<std::string> parts;
  for (const auto& [name, archs] : gpu_families_of(candidate.wheel))
    parts.push_back(format("{} {}", name, describe(size_with({archs}))));
  return parts.size() < 2
             ? hint
             : format("{}; `release --split-gpus` would leave {}", hint, join(parts, ", "));
}

void require_github_limits(WheelSet& set) {
  // Each has its metadata beside it.
  if (2 * set.wheels.size() > github_assets) {
    set.findings.push_back(
        {"github-refuses", Severity::error, "",
         format("{} wheels and their metadata are more than a release's {} assets",
                set.wheels.size(), github_assets),
         "pass --merge, or release part of the plan with --only"});
  }
  for (const Candidate& candidate : set.wheels) {
    if (candidate.wheel.size < github_asset_size) continue;
    add_finding_about(
        candidate.title(),
        {"github-refuses", Severity::error, "",
         format("it has {}, and an asset must be under 2 GiB", format_size(candidate.wheel.size)),
         what_would_fit(candidate, github_asset_size)},
        set.findings);
  }
}

}  // namespace kw
