#include "check/pypi_rules.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"

namespace kw {
namespace {

using Objections = std::vector<std::string>;

constexpr std::ptrdiff_t longest_summary = 512;
constexpr std::ptrdiff_t longest_url_label = 32;

std::ptrdiff_t count_characters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xc0) != 0x80; });
}

void judge_name(const WheelName& name, Objections& objections) {
  if (contains(name.version, "+")) objections.emplace_back("its version has a local part");
  for (const std::string& tag : name.platform_tags) {
    if (tag.starts_with("linux_") && !tag.starts_with("linux_armv")) {
      objections.push_back("its platform tag is " + tag);
    }
  }
}

void judge_metadata(const Contents& contents, Objections& objections) {
  const Wheel& wheel = *contents.wheel;
  const MetadataFile& metadata = wheel.metadata();
  for (const Requirement& requirement : contents.requirements) {
    if (!requirement.url.empty())
      objections.push_back(format("it requires {} by URL", requirement.name));
  }
  if (count_characters(metadata.first("Summary").value_or("")) > longest_summary) {
    objections.push_back(format("its summary is over {} characters", longest_summary));
  }
  for (const std::string& link : metadata.all("Project-URL")) {
    const std::string label = link.substr(0, link.find(','));
    if (count_characters(trim(label)) <= longest_url_label) continue;
    objections.push_back(
        format("the URL label \"{}\" is over {} characters", label, longest_url_label));
  }
  for (const std::string& classifier : metadata.all("Classifier")) {
    if (classifier.starts_with("Private ::"))
      objections.push_back(format("it has the classifier \"{}\"", classifier));
  }
  // PEP 639 gave licence files their place, with version 2.4 of the metadata.
  const auto version = Version::try_parse(metadata.first("Metadata-Version").value_or(""));
  if (!version || *version < Version::parse("2.4")) return;
  for (const std::string& file : metadata.all("License-File")) {
    if (wheel.zip().find(format("{}/licenses/{}", wheel.dist_info(), file)) == nullptr)
      objections.push_back(format("its License-File {} is missing", file));
  }
}

void judge_archive(const ZipReader& zip, std::uint64_t size_limit, Objections& objections) {
  if (zip.file().size() > size_limit) {
    const bool is_default = size_limit == CheckRequest().pypi_size_limit;
    objections.push_back(format(
        "it is {}, over the {}", format_size(zip.file().size()),
        is_default ? "default limit of 100 MiB" : format("limit of {}", format_size(size_limit))));
  }
  if (std::ranges::any_of(zip.entries(), &ZipEntry::has_data_descriptor)) {
    objections.emplace_back("its members have data descriptors");
  }
  if (zip.oddities().unowned_bytes != 0) {
    objections.push_back(format("{} bytes belong to no member", zip.oddities().unowned_bytes));
  }
  if (zip.oddities().has_member_comments) objections.emplace_back("its members have comments");
}

}  // namespace

void check_pypi_rules(const Contents& contents, const CheckRequest& request, Findings& findings) {
  Objections objections;
  judge_name(contents.wheel->name(), objections);
  judge_metadata(contents, objections);
  judge_archive(contents.wheel->zip(), request.pypi_size_limit, objections);
  if (objections.empty()) return;
  findings.push_back(make_finding("pypi-refuses", "",
                                  "PyPI would refuse the wheel: " + join(objections, "; "),
                                  request.settings.pypi ? Severity::error : Severity::note));
}

}  // namespace kw
