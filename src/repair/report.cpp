#include "repair/report.h"

#include "base/text.h"
#include "format/wheel/install_path.h"

namespace kw {
namespace {

// Long lists of binaries say nothing more than their first few.
constexpr std::size_t limits_shown = 3;

bool is_routine(const LibraryDecision& library) {
  return library.source == LibrarySource::system || library.source == LibrarySource::wheel;
}

std::string limit_lines(const std::vector<std::string>& limits) {
  std::string text;
  for (std::size_t i = 0; i < std::min(limits.size(), limits_shown); ++i) {
    text += format("  no older tag: {}\n", limits[i]);
  }
  if (limits.size() > limits_shown) {
    text += format("  no older tag: and {} more binaries\n", limits.size() - limits_shown);
  }
  return text;
}

const char* verdict(LibrarySource source, bool done) {
  if (source == LibrarySource::missing) return "missing";
  if (source == LibrarySource::bundled) return done ? "bundled" : "to bundle";
  return "left out";
}

std::string describe_rebinding(const LibraryDecision& library) {
  return format("{} to {}, for {}", library.name,
                library.member.empty() ? file_name_of(library.name) : library.member,
                join(library.rebound, ", "));
}

}  // namespace

std::string reason_for(const LibraryDecision& library) {
  const std::string where = library.folders.empty() ? "" : ", in " + join(library.folders, " or ");
  switch (library.source) {
    case LibrarySource::system:
      return "the platform policy promises it";
    case LibrarySource::wheel:
      return format("the wheel has it, as {}", library.member);
    case LibrarySource::bundled:
      return format("{} {}; from {}", *library.needed_by.begin(),
                    library.is_opened ? "opens it by name" : "needs it", library.file);
    case LibrarySource::provided:
      return format("it comes with {}{}", library.provider, where);
    case LibrarySource::excluded:
      return format("excluded on request{}", where);
    case LibrarySource::python:
      return "the interpreter provides its symbols";
    case LibrarySource::missing:
      break;
  }
  return format("{} needs it, and it is not on this machine", *library.needed_by.begin());
}

std::vector<std::string> report_lines(const RepairReport& report) {
  std::vector<std::string> lines;
  for (const LibraryDecision& library : report.libraries) {
    if (!library.rebound.empty()) lines.push_back("rebound " + describe_rebinding(library));
    if (is_routine(library)) continue;
    lines.push_back(format("{} {}{}: {}", verdict(library.source, true), library.name,
                           library.member.empty() ? "" : " as " + library.member,
                           reason_for(library)));
  }
  for (const auto& [member, changes] : report.changed) {
    if (!changes.run_path) continue;
    lines.push_back(format("run path of {}: {}", member,
                           changes.run_path->empty() ? "removed" : join(*changes.run_path, ":")));
  }
  return lines;
}

std::string format_report(const RepairReport& report, bool dry_run) {
  std::string text = format("{}\n", report.input.filename());
  for (const std::string& line : report_lines(report)) text += format("  {}\n", line);
  return text + limit_lines(report.tag_limits) +
         format("  {} {}\n", dry_run ? "would write" : "wrote", report.output);
}

std::string format_report(const ShowReport& report) {
  std::string text = format("{}\n", report.input.filename());
  if (report.pure) return text + "  it is pure Python\n";
  if (!report.serves.empty()) text += format("  it is merged, and serves {}\n", report.serves);
  text += format("  as it is, it meets {}\n", report.tag);
  if (report.repaired_tag != report.tag) {
    text += report.repaired_tag ? format("  repaired, it would meet {}\n", *report.repaired_tag)
                                : "  it cannot be repaired as it is\n";
  }
  text += limit_lines(report.tag_limits);
  std::set<std::string> system;
  for (const LibraryDecision& library : report.libraries) {
    if (library.source == LibrarySource::system) system.insert(library.name);
    if (!library.rebound.empty()) text += format("  to rebind {}\n", describe_rebinding(library));
    if (is_routine(library)) continue;
    text +=
        format("  {} {}: {}\n", verdict(library.source, false), library.name, reason_for(library));
  }
  if (!system.empty()) text += format("  from the system: {}\n", join(system, ", "));
  for (const std::string& entry : report.build_run_paths) {
    text += format("  run path into the build machine: {}\n", entry);
  }
  return text;
}

}  // namespace kw
