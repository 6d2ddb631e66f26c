#include "base/secrets.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "base/url.h"
#include "check/pypi_metadata.h"
#include "check/stack_claims.h"
#include "compile/cache/team_cache.h"
#include "format/wheel/entry_points.h"
#include "format/wheel/wheel.h"
#include "model/config/cell_selector.h"
#include "model/config/flags.h"
#include "model/gpu/gpu_catalog.h"
#include "model/plan/cell_groups.h"
#include "model/plan/placeholders.h"
#include "model/python/policy.h"
#include "model/python/requirement.h"
#include "targets.h"
#include "toolchain/provide/conda.h"

namespace kw::fuzz {
namespace {

template <typename T>
void require_normal_form(std::string_view input) {
  const auto value = T::try_parse(input);
  if (!value) return;
  const auto again = T::try_parse(value->str());
  require(again && again->str() == value->str(), "the normal form reads back");
}

void version(std::string_view input) {
  require_normal_form<Version>(input);
  require_normal_form<Specifiers>(input);
  const Version other = Version::parse("2.11.0rc1+cu130");
  if (const auto specifiers = Specifiers::try_parse(input)) specifiers->contains(other);
  const Version parsed = Version::parse(input);
  require((parsed < other) == (other > parsed), "the order is the same from both sides");
}

void requirement(std::string_view input) {
  require_normal_form<Requirement>(input);
  if (const auto parsed = Requirement::try_parse(input))
    parsed->applies({{"python_version", "3.12"}, {"sys_platform", "linux"}});
}

void spelling(std::string_view input) {
  require_normal_form<GpuArch>(input);
  require_normal_form<Toolkit>(input);
  require_normal_form<PythonVersion>(input);
  require_normal_form<PlatformTag>(input);
  parse_size(input);
  parse_duration(input);
  selects(std::string(input), "cp312-torch2.11.0-cu130-x86_64");
  parse_number(input);
  read_label(input);
  accepts([&] { Shard::parse(input); });
  accepts([&] { split_flags(input); });
  accepts([&] { fill_in_command(input, {{"out", "a b"}}); });
  parse_gpu_list(input);
}

void url(std::string_view input) {
  require(percent_decoded(percent_encoded(input)) == input, "an escaped text reads back");
  percent_decoded(input);
  shown_value("", input);
  SecretFilter filter;
  filter.learn(input);
  require(!contains(escape_controls(filter.hide(input)), "\x1b"), "no escape code is shown");
  cc::parse_team_address(input).str();
}

void conda_package(std::string_view input) {
  const std::string line = CondaPackage::parse(input).str();
  require(CondaPackage::parse(line).str() == line, "a package reads back");
}

void record(std::string_view input) {
  const std::vector<RecordRow> rows = parse_record(input);
  require(accepts([&] { require(parse_record(format_record(rows)) == rows, "RECORD reads back"); }),
          "a RECORD that we wrote is valid");
}

void metadata(std::string_view input) {
  MetadataFile file{std::string(input)};
  pypi_metadata_objections(file);
  accepts([&] { parse_entry_points(input); });
  const std::vector<std::string> names = file.all("Name");
  file.set("Version", {"2.0"});
  require(file.all("version") == std::vector<std::string>{"2.0"}, "a header reads back");
  require(file.all("Name") == names, "other headers stay");
}

void wheel_name(std::string_view input) {
  published_file_name(input);
  require(WheelName::parse(input).str() == input, "a name reads back");
}

}  // namespace

Targets model_targets() {
  return {{"names",
           each<version, requirement, spelling, url, conda_package, record, metadata, wheel_name>}};
}

}  // namespace kw::fuzz
