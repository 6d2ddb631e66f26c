#include "release/slim/slim.h"

#include <algorithm>

#include "base/json.h"
#include "base/scratch.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "check/coverage.h"
#include "check/gpu_findings.h"

namespace kw {

namespace {

using Json = nlohmann::ordered_json;

void require_code_for(const Contents& contents, const std::vector<GpuArch>& archs) {
  for (const GpuArch& arch : archs) {
    const Gpu gpu = gpu_for(arch);
    if (std::ranges::any_of(contents.binaries, [&](const CheckedBinary& binary) {
          return is_for_vendor(binary.code, gpu.arch) &&
                 library_coverage(binary.code, gpu).coverage.support != Support::none;
        }))
      continue;
    const std::vector<std::string> targets = wheel_targets(contents);
    throw Error(format("{} has no code for {}", contents.wheel->name(), gpu.title()),
                targets.empty() ? "it has no kernels" : "it has " + join(targets, ", "),
                "name only GPUs that it runs on; `kernelwheel check` lists them");
  }
}

// What is left undone, and why.
std::string slimming_limit(const CheckedBinary& binary, const std::optional<DeviceSection>& section,
                           const SlimOptions& options) {
  if (binary.code.empty() || (options.gpu_archs.empty() && !options.recompress)) return {};
  if (!section) return "keeps all its device code, as some of that cannot be read";
  if (!section->why_fixed.empty())
    return format("shrinks in the wheel, but hardly on disk, as {}", section->why_fixed);
  if (!options.recompress) return {};
  if (binary.code.units.front().format != DeviceFormat::fatbin)
    return "is not recompressed: only hipcc's --offload-compress does that";
  if (codec_for(binary, options) == Codec::zstd) return {};
  return format(
      "gets LZ4, which its oldest driver reads and which may enlarge the wheel; --driver {} allows "
      "zstd",
      zstd_driver);
}

}  // namespace

std::string SlimReport::estimate_text() const {
  std::vector<std::vector<std::string>> rows = {
      {"  option", "saves in the wheel", "and once installed"}};
  for (const Saving& saving : savings) {
    rows.push_back({"  " + saving.option,
                    format("about {}{}", saving.download < 0 ? "-" : "",
                           format_size(std::abs(saving.download))),
                    "about " + format_size(saving.installed)});
  }
  return format("{}: {}, and {} once installed\n{}", input.filename(), format_size(size_before),
                format_size(installed_before), format_table(rows));
}

std::string SlimReport::result_text() const {
  return output.empty() ? ""
                        : format("{}: {}, and {} once installed\n", output, format_size(size),
                                 format_size(installed));
}

SlimReport slim_wheel(const SlimRequest& request) {
  const SlimOptions& options = request.options;
  const Contents contents = read_sound_contents(request.wheel);
  const Wheel& wheel = *contents.wheel;
  require_code_for(contents, options.gpu_archs);
  const auto sections = collect(contents.binaries, [&](const CheckedBinary& binary) {
    return device_section_of(wheel, binary);
  });
  SlimReport report{.input = request.wheel,
                    .size_before = wheel.zip().file().size(),
                    .installed_before = wheel.zip().total_size()};
  for (std::size_t i = 0; i < sections.size(); ++i) {
    if (const std::string limit = slimming_limit(contents.binaries[i], sections[i], options);
        !limit.empty())
      report.warnings.push_back(format("{} {}", contents.binaries[i].member, limit));
  }
  if (request.on_estimate) {
    report.savings = estimate_savings(contents, sections, options);
    request.on_estimate(report);
  }
  if (request.dry_run) return report;

  std::vector<MemberScan> scans(wheel.zip().entries().size());
  for (const Member& member : contents.members)
    scans[member.entry - wheel.zip().entries().data()].sha256 = member.sha256;
  WheelDraft draft(wheel, scans);
  if (request.label) draft.set_local_version(*request.label);
  // Refuses now, and not after minutes, to replace its input.
  draft.member(wheel.dist_info() + "/WHEEL");
  draft.target(request.output);
  make_folders(request.output.folder);
  const Scratch scratch(request.output.folder);
  Spill spill(scratch.path() / "spill");
  for (std::size_t i = 0; i < sections.size(); ++i) {
    const CheckedBinary& binary = contents.binaries[i];
    try {
      if (const auto smaller =
              slim_library(wheel, binary, sections[i], options, spill, request.output.threads))
        draft.member(binary.member).set_contents(*smaller);
    } catch (const Error& error) {
      throw error.within(format("cannot slim {}", binary.member));
    }
  }
  report.output = draft.write(request.output, report.warnings);
  report.size = fs::file_size(report.output);
  report.installed = ZipReader(report.output).total_size();
  return report;
}

std::string slims_as_json(const std::vector<SlimReport>& reports) {
  Json wheels = Json::array();
  for (const SlimReport& report : reports) {
    Json savings = Json::array();
    for (const Saving& saving : report.savings)
      savings.push_back(
          {{"option", saving.option}, {"size", saving.download}, {"installed", saving.installed}});
    const bool is_written = !report.output.empty();
    wheels.push_back({{"file", report.input.native()},
                      {"output", or_null(report.output)},
                      {"size_before", report.size_before},
                      {"installed_before", report.installed_before},
                      {"savings", savings},
                      {"size", is_written ? Json(report.size) : Json()},
                      {"installed", is_written ? Json(report.installed) : Json()},
                      {"warnings", report.warnings}});
  }
  return dump_json({{"schema", 1}, {"wheels", wheels}});
}

}  // namespace kw
