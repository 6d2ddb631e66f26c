#include "check/packaging.h"

#include <algorithm>
#include <set>

#include "base/secrets.h"
#include "base/text.h"
#include "check/layout.h"
#include "check/pypi_rules.h"
#include "check/record_check.h"
#include "format/wheel/install_path.h"

namespace kw {
namespace {

bool same_version(std::string_view left, std::string_view right) {
  const auto first = Version::try_parse(left);
  const auto second = Version::try_parse(right);
  return first && second ? *first == *second : left == right;
}

void check_identity(const Wheel& wheel, Findings& findings) {
  const WheelName& name = wheel.name();
  const auto compare = [&](const std::string& member, const std::string& project,
                           const std::string& version) {
    if (canonical_package_name(project) == canonical_package_name(name.distribution) &&
        same_version(version, name.version)) {
      return;
    }
    findings.push_back(make_finding("metadata-mismatch", member,
                                    format("it is of {} {}, but the file name says {} {}", project,
                                           version, name.distribution, name.version)));
  };
  const std::string stem = wheel.dist_info().substr(0, wheel.dist_info().rfind('.'));
  const std::size_t dash = stem.rfind('-');
  compare(wheel.dist_info(), stem.substr(0, dash), stem.substr(dash + 1));

  const std::string member = wheel.dist_info() + "/METADATA";
  const MetadataFile& metadata = wheel.metadata();
  const auto invalid = [&](const std::string& message) {
    findings.push_back(make_finding("metadata-invalid", member, message));
  };
  for (const char* field : {"Metadata-Version", "Name", "Version"}) {
    if (metadata.all(field).size() != 1) invalid(format("it must have one {} field", field));
  }
  const auto project = metadata.first("Name");
  const auto version = metadata.first("Version");
  if (project && version) compare(member, *project, *version);
  if (version && !Version::try_parse(*version)) invalid(format("{} is not a version", *version));
  for (const std::string& text : metadata.all("Requires-Dist")) {
    if (!is_strict_requirement(text)) invalid(format("\"{}\" is not a requirement", text));
  }
  // pip passes over one that it cannot read. uv mends a few, and refuses the rest.
  if (const auto python = metadata.first("Requires-Python");
      python && !Specifiers::try_parse(*python)) {
    findings.push_back(make_finding("metadata-invalid", member,
                                    format("\"{}\" is not a range of Pythons", *python),
                                    Severity::warning));
  }
}

void check_secrets(const Wheel& wheel, Findings& findings) {
  for (const char* field : {"Requires-Dist", "Project-URL", "Home-page", "Download-URL"}) {
    for (const std::string& value : wheel.metadata().all(field)) {
      if (!has_url_secret(value)) continue;
      findings.push_back(make_finding("metadata-secret", wheel.dist_info() + "/METADATA",
                                      format("its {} holds a secret: {}", field, value)));
    }
  }
}

void check_file_name(const Wheel& wheel, Findings& findings) {
  const WheelName& name = wheel.name();
  if (wheel.zip().path().filename() != name.str()) {
    findings.push_back(
        make_finding("file-name-altered", "", format("installers take it only as {}", name)));
  }
  if (contains(name.distribution, "__")) {
    findings.push_back(make_finding(
        "metadata-mismatch", "", "pip refuses a file whose project has two underscores in a row"));
  }
}

void check_encoding(const Wheel& wheel, Findings& findings) {
  for (const auto& [name, file] :
       {std::pair("METADATA", &wheel.metadata()), {"WHEEL", &wheel.wheel_file()}}) {
    if (decodes_as_utf8(file->text())) continue;
    findings.push_back(make_finding("metadata-invalid", format("{}/{}", wheel.dist_info(), name),
                                    "it is not UTF-8, so pip refuses the wheel"));
    findings.back().hint = "save the readme and the licence as UTF-8, and build the wheel again";
  }
}

void check_wheel_file(const Contents& contents, Findings& findings) {
  const Wheel& wheel = *contents.wheel;
  const std::string member = wheel.dist_info() + "/WHEEL";
  const MetadataFile& file = wheel.wheel_file();
  const std::vector<std::string> version = split(file.first("Wheel-Version").value_or(""), '.');
  if (version.size() < 2 || version[0] != "1" ||
      !std::ranges::all_of(version,
                           [](const auto& part) { return parse_number(part).has_value(); })) {
    findings.push_back(make_finding("metadata-invalid", member, "its Wheel-Version is not 1.x"));
  }
  // Some backends write a set of tags on one line, as in a file name.
  std::set<std::string> listed;
  for (const std::string& tag : file.all("Tag")) {
    const std::vector<std::string> parts = split(tag, '-');
    const WheelName expanded = parts.size() == 3 ? WheelName{.python_tags = split(parts[0], '.'),
                                                             .abi_tags = split(parts[1], '.'),
                                                             .platform_tags = split(parts[2], '.')}
                                                 : WheelName();
    for (const std::string& one : expanded.tags()) listed.insert(one);
    if (parts.size() != 3) listed.insert(tag);
  }
  const std::vector<std::string> named = wheel.name().tags();
  if (listed != std::set(named.begin(), named.end())) {
    findings.push_back(make_finding("metadata-mismatch", member,
                                    format("its tags are [{}], but the file name's are [{}]",
                                           join(listed, ", "), join(named, ", "))));
  }
  if (const std::string build = file.first("Build").value_or(""); build != wheel.name().build) {
    findings.push_back(make_finding(
        "metadata-mismatch", member,
        format("its build tag is \"{}\", but the file name's is \"{}\"", build, wheel.name().build),
        build.empty() ? Severity::warning : Severity::error));
  }
  if (to_lower(file.first("Root-Is-Purelib").value_or("")) != "true") return;
  for (const CheckedBinary& binary : contents.binaries) {
    if (binary.path != in_site_packages(binary.member)) continue;
    findings.push_back(
        make_finding("purelib-with-binaries", member,
                     format("it calls the root pure, but {} is there", binary.member)));
    return;
  }
}

void check_required(const Contents& contents, const CheckRequest& request, Findings& findings) {
  for (const std::string& glob : request.require) {
    const bool found = std::ranges::any_of(contents.members, [&](const Member& member) {
      return matches_glob(glob, member.entry->name) ||
             matches_glob(in_site_packages(glob), install_path(member.entry->name));
    });
    if (found) continue;
    findings.push_back(make_finding("required-file-missing", "", "no member matches " + glob));
  }
}

}  // namespace

void check_packaging(const Contents& contents, const CheckRequest& request, Findings& findings) {
  check_file_name(*contents.wheel, findings);
  check_encoding(*contents.wheel, findings);
  check_secrets(*contents.wheel, findings);
  check_identity(*contents.wheel, findings);
  check_wheel_file(contents, findings);
  check_record(contents, findings);
  check_layout(contents, findings);
  check_required(contents, request, findings);
  check_pypi_rules(contents, request, findings);
}

}  // namespace kw
