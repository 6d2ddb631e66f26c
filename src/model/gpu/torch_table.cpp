#include "model/gpu/torch_table.h"

#include <algorithm>

#include "base/text.h"
#include "model/document.h"

namespace kw {
namespace {

std::vector<TorchRelease> read_releases() {
  const Value table = embedded_table("data/torch.toml");
  std::vector<TorchRelease> releases;
  for (const Value& row : table.at("release").items) {
    TorchRelease release;
    for (const std::string& python : row.at("python").words()) {
      release.pythons.push_back(PythonVersion::parse(python));
    }
    for (const std::string& toolkit : row.at("toolkits").words()) {
      release.indexes[Toolkit::parse(toolkit)] =
          replace_all(table.at("index").string(), "{toolkit}", toolkit);
    }
    for (const Value& build : row.at("pypi").table()) {
      release.on_pypi[parse_cpu_arch(build.key)] = Toolkit::parse(build.string());
    }
    for (const std::string& version : row.at("versions").words()) {
      release.version = Version::parse(version);
      releases.push_back(release);
    }
  }
  return releases;
}

}  // namespace

const std::vector<TorchRelease>& torch_releases() {
  static const std::vector<TorchRelease> releases = read_releases();
  return releases;
}

const TorchRelease* find_torch_release(const Version& version) {
  const auto found =
      std::ranges::find(torch_releases(), version.without_local(), &TorchRelease::version);
  return found == torch_releases().end() ? nullptr : &*found;
}

}  // namespace kw
