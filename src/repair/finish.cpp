#include "repair/finish.h"

#include "base/text.h"
#include "model/python/version.h"
#include "repair/repair.h"

namespace kw {
namespace {

std::optional<std::string> merged_label(const FinishRequest& request) {
  if (!request.label || request.label->empty()) return std::nullopt;
  std::string label = normal_label(*request.label);
  const WheelName name = WheelName::parse(published_file_name(request.wheel.filename().native()));
  const std::string own = Version::try_parse(name.version).value_or(Version()).local();
  if (own.empty()) return label;
  return contains("." + own + ".", "." + label + ".") ? own : own + "." + label;
}

}  // namespace

FinishedWheel finish_wheel(const FinishRequest& request) {
  WriteOptions output = WriteOptions::for_folder(request.out_dir, request.variables);
  // A backend dates members by the clock, so no two builds would be alike. ZIP's dates begin here.
  constexpr std::uint64_t start_of_1980 = 315'532'800;
  if (!output.time) output.time = start_of_1980;
  output.deflates_stored = true;
  RepairOptions options = request.options;
  options.only_platform = true;
  options.check_isa = false;
  options.add_library_dirs(request.variables, /*for_this_system=*/true);
  const RepairReport report = request.repair ? repair_wheel({.wheel = request.wheel,
                                                             .options = options,
                                                             .output = output,
                                                             .label = merged_label(request),
                                                             .requirements = request.requirements,
                                                             .debug_folder = request.debug_folder})
                                             : retag_wheel(request.wheel, merged_label(request),
                                                           output, request.requirements);
  return {.path = report.output,
          .platform_tag = join(report.platform_tags, "."),
          .report = report_lines(report),
          .warnings = report.warnings};
}

}  // namespace kw
