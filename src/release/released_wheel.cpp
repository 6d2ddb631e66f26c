#include "release/released_wheel.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/text.h"
#include "check/python_claims.h"

namespace kw {
namespace {

// Installers rank by ABI, then by Python, then by platform, and last by the build tag.
auto preference(const ReleasedWheel& wheel) {
  const WheelName& name = wheel.name;
  const std::string& abi = name.abi_tags.front();
  const int specificity = abi == "none" ? 0 : abi.starts_with("abi3") ? 1 : 2;
  const auto python = PythonVersion::try_parse(name.python_tags.back());
  Version libc;
  for (const std::string& text : name.platform_tags) {
    if (const auto tag = PlatformTag::try_parse(text)) libc = std::max(libc, tag->libc_version);
  }
  return std::tuple(specificity, !name.is_pure(), python, libc,
                    std::strtoull(name.build.c_str(), nullptr, 10), name.build);
}

}  // namespace

ReleasedWheel ReleasedWheel::named(const std::string& file_name) {
  ReleasedWheel wheel{.name = WheelName::parse(file_name)};
  wheel.project = canonical_package_name(wheel.name.distribution);
  const auto version = Version::try_parse(wheel.name.version);
  if (!version || wheel.project.empty()) {
    throw Error(format("{} is not the name of a wheel", file_name),
                version ? "it names no project" : format("{} is not a version", wheel.name.version),
                "give it back the name that it was built with");
  }
  wheel.version = *version;
  return wheel;
}

std::string ReleasedWheel::file_name() const {
  const std::string plain = name.str();
  return variant_label.empty()
             ? plain
             : format("{}-{}.whl", plain.substr(0, plain.rfind('.')), variant_label);
}

std::string ReleasedWheel::identity() const {
  // 1.0 and 1.0.0 are one version.
  std::string base = version.base().str();
  const std::string rest = version.str().substr(base.size());
  while (base.ends_with(".0")) base.resize(base.size() - 2);
  const std::vector<std::string> tags = name.tags();
  return to_lower(format("{} {}{} {} {}", folder(), base, rest, name.build + variant_label,
                         join(std::set(tags.begin(), tags.end()), " ")));
}

bool ReleasedWheel::serves(const PythonVersion& python,
                           const std::optional<Version>& full_version) const {
  if (!tags_admit(name, python)) return false;
  const Specifiers allowed = Specifiers::try_parse(requires_python).value_or(Specifiers());
  return full_version ? allowed.contains(full_version->base()) : python.is_allowed_by(allowed);
}

bool ReleasedWheel::serves(CpuArch cpu) const {
  return std::ranges::any_of(name.platform_tags, [&](const std::string& tag) {
    return tag == "any" || (contains(tag, "linux") && cpu_of_tag(tag) == cpu);
  });
}

std::optional<Version> ReleasedWheel::oldest_glibc(CpuArch cpu) const {
  std::optional<Version> oldest;
  for (const std::string& text : name.platform_tags) {
    const auto tag = PlatformTag::try_parse(text);
    if (!tag || tag->libc != Libc::glibc || tag->cpu != cpu) continue;
    if (!oldest || tag->libc_version < *oldest) oldest = tag->libc_version;
  }
  return oldest;
}

bool ReleasedWheel::lacks_kernels() const {
  return stack.toolkit && stack.toolkit->vendor.is_gpu() && gpus.empty() && !may_have_other_kernels;
}

std::string ReleasedWheel::toolkit_title() const {
  if (!stack.toolkit) return {};
  const std::string title = stack.toolkit->title();
  return stack.names_only_major ? title.substr(0, title.find('.')) : title;
}

bool installers_prefer(const ReleasedWheel& left, const ReleasedWheel& right) {
  return preference(left) > preference(right);
}

}  // namespace kw
