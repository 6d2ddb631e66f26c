#include "base/text.h"
#include "base/units.h"
#include "model/config.h"
#include "model/policy.h"
#include "model/project.h"
#include "model/requirement.h"
#include "targets.h"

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
  parse_number(input);
}

void config(std::string_view input) {
  const fs::path file = as_file("pyproject.toml", input);
  accepts([&] { Project::load(file.parent_path()); });
  Config::load({.project = file.parent_path()}).settings_for("cp312-cu130-x86_64");
}

}  // namespace

Targets model_targets() {
  return {{"version", version},
          {"requirement", requirement},
          {"spelling", spelling},
          {"config", config}};
}

}  // namespace kw::fuzz
