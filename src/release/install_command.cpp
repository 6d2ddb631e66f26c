#include "release/install_command.h"

#include <algorithm>

#include "base/text.h"
#include "model/gpu/torch_table.h"
#include "release/links.h"

namespace kw {
namespace {

// The release that it was built with, or else the newest of its series that it allows.
const TorchRelease* torch_release_for(const ReleasedWheel& wheel) {
  if (wheel.built_with_torch) return find_torch_release(*wheel.built_with_torch);
  const auto series = wheel.newest_torch();
  if (!series) return nullptr;
  const TorchRelease* newest = nullptr;
  for (const TorchRelease& release : torch_releases()) {
    const auto allows = [&](const Requirement& requirement) {
      return requirement.specifiers.contains(release.version);
    };
    if (release.version.series() == series->series() &&
        (wheel.torch_requirements.empty() || std::ranges::any_of(wheel.torch_requirements, allows)))
      newest = &release;
  }
  return newest;
}

}  // namespace

Words wheel_arguments(const ReleasedWheel& wheel, Installer installer,
                      const std::string& index_url) {
  // PyPI may have a wheel of the same public version, and pip ranks no index above another. It
  // cannot have a local version, so with a label the pin is enough; without one, the file is named.
  if (wheel.version.local().empty()) {
    const std::string beside =
        format("{}/{}/{}", index_url, wheel.folder(), quote_path(wheel.name.str()));
    return {format("{} @ {}#sha256={}", wheel.project, wheel.url.empty() ? beside : wheel.url,
                   wheel.sha256)};
  }
  Words words = {format("{}=={}", wheel.project, wheel.version),
                 installer == Installer::uv ? "--index" : "--extra-index-url",
                 format("{}/{}/", index_url, wheel.variant)};
  // Else uv stops at a host that answers 403 for a dependency's name, as S3 does.
  if (installer == Installer::uv)
    words.insert(words.begin() + 1, "--index-strategy=unsafe-first-match");
  return words;
}

TorchInstall torch_for(const ReleasedWheel& wheel, CpuArch cpu) {
  const TorchRelease* release = torch_release_for(wheel);
  if (release == nullptr) return {};
  const std::string pin = format("torch=={}", release->version);
  // A toolkit that torch has no build for was paired with another of its major version.
  const auto& own = wheel.stack.toolkit;
  const bool takes_major =
      own && (wheel.stack.names_only_major || !release->indexes.contains(*own));
  const auto fits = [&](const Toolkit& toolkit) {
    return !own || (takes_major ? own->same_major(toolkit) : *own == toolkit);
  };
  if (release->on_pypi.contains(cpu) && fits(release->on_pypi.at(cpu)))
    return {{pin}, release->pythons};
  for (const auto& [toolkit, index] : release->indexes) {
    if (fits(toolkit) && release->has_build(toolkit, cpu))
      return {{pin, "--index-url", index}, release->pythons};
  }
  return {};
}

}  // namespace kw
