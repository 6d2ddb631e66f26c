#include <algorithm>

#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "check/report.h"

namespace kw {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr std::size_t most_libraries = 10;

std::string describe_support(Support support, bool colour) {
  switch (support) {
    case Support::native:
      return paint("native", Colour::green, colour);
    case Support::jit:
      return paint("by JIT", Colour::yellow, colour);
    case Support::partial:
      return paint("partly", Colour::yellow, colour);
    case Support::none:
      return paint("no", Colour::red, colour);
    case Support::unknown:
      break;
  }
  return paint("unknown", Colour::yellow, colour);
}

std::string gpu_table(const WheelReport& report, bool colour) {
  Rows rows = {{"GPU", "Architecture", "Runs", "Driver", "Falls short"}};
  std::vector<std::string> others;
  for (const GpuVerdict& verdict : report.gpus) {
    const auto& [support, driver, driver_is_newer] = verdict.coverage;
    const std::vector<std::string>& names = verdict.gpu.names;
    if (!verdict.vendor_is_served && !verdict.requested && support == Support::none) {
      others.push_back(names.empty() ? verdict.gpu.arch.name() : names.front());
      continue;
    }
    rows.push_back({names.empty() ? "-" : join(names, ", "), verdict.gpu.arch.name(),
                    describe_support(support, colour),
                    driver_is_newer ? "its toolkit's"
                    : driver != 0   ? format("{}+", driver)
                                    : "-",
                    support == Support::none ? "" : name_some(verdict.short_libraries, 2)});
  }
  std::string text = rows.size() > 1 ? format_table(rows) : "";
  if (!others.empty()) text += format("No code for {}.\n", join(others, ", "));
  return text;
}

std::string library_table(const WheelReport& report) {
  Rows rows = {{"Library", "Installed", "In the wheel", "Device code"}};
  LibraryReport rest;
  std::size_t others = 0;
  for (const LibraryReport& library : report.libraries) {
    if (rows.size() > most_libraries && library.targets.empty()) {
      ++others;
      rest.size += library.size;
      rest.compressed_size += library.compressed_size;
      continue;
    }
    rows.push_back({library.member, format_size(library.size), format_size(library.compressed_size),
                    join(library.targets, " ")});
  }
  if (others != 0) {
    rows.push_back(
        {format("{} more", others), format_size(rest.size), format_size(rest.compressed_size), ""});
  }
  rows.push_back(
      {"the whole wheel", format_size(report.size), format_size(report.compressed_size), ""});
  return format_table(rows);
}

std::string target_table(const WheelReport& report) {
  Rows rows = {{"Device code", "Installed", "In the wheel"}};
  for (const TargetSize& part : report.sizes) {
    rows.push_back(
        {part.target, format_size(part.size), "about " + format_size(part.compressed_size)});
  }
  return format_table(rows);
}

std::string verdict_line(const WheelReport& report, bool strict, bool colour) {
  std::vector<std::string> counts;
  for (const Severity severity : {Severity::error, Severity::warning, Severity::note}) {
    const std::size_t count = count_findings(report.findings, severity);
    if (count != 0)
      counts.push_back(format("{} {}{}", count, severity_name(severity), count > 1 ? "s" : ""));
  }
  if (report.ignored != 0) counts.push_back(format("{} ignored", report.ignored));
  const bool has_unknown_gpu = std::ranges::any_of(report.gpus, [](const GpuVerdict& verdict) {
    return verdict.requested && verdict.coverage.support == Support::unknown;
  });
  const std::string word =
      !report.ok(strict) ? paint("failed", Colour::red, colour)
      : report.has_unread_device_code
          ? paint("unknown", Colour::yellow, colour) + ": some device code was not read"
      : has_unknown_gpu
          ? paint("unknown", Colour::yellow, colour) + ": it holds no kernels to judge"
          : paint("ok", Colour::green, colour);
  return counts.empty() ? word + "\n" : format("{} ({})\n", word, join(counts, ", "));
}

}  // namespace

std::string render_report(const WheelReport& report, bool strict, bool colour) {
  std::vector<std::string> parts = {paint(report.file.filename().native(), Colour::bold, colour) +
                                    "\n"};
  if (report.merged)
    parts.push_back(format("It is merged, and serves {}.\n", report.merged->describe()));
  if (!report.gpus.empty()) parts.push_back(gpu_table(report, colour));
  if (!report.libraries.empty()) parts.push_back(library_table(report));
  if (!report.sizes.empty()) parts.push_back(target_table(report));
  if (report.oldest_torch)
    parts.push_back(
        format("It keeps to torch's stable ABI, as of torch {}.\n", *report.oldest_torch));
  std::string findings;
  for (const Finding& finding : report.findings) findings += finding.render(colour);
  if (!findings.empty()) parts.push_back(findings);
  parts.push_back(verdict_line(report, strict, colour));
  return join(parts, "\n");
}

}  // namespace kw
