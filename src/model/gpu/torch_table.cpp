#include "model/gpu/torch_table.h"

#include <algorithm>

#include "base/text.h"
#include "model/document.h"
#include "model/tables.h"

namespace kw {
namespace {

const Value& torch_table() {
  static const Value table = embedded_table("data/torch.toml");
  return table;
}

std::vector<TorchRelease> read_releases() {
  std::vector<TorchRelease> releases;
  for (const Value& row : table_rows(torch_table(), "release")) {
    TorchRelease release;
    for (const std::string& python : row.at("python").words()) {
      release.pythons.push_back(PythonVersion::parse(python));
    }
    for (const std::string& label : row.at("toolkits").words()) {
      const Toolkit toolkit = Toolkit::parse(label);
      release.labels[toolkit] = label.starts_with(toolkit.label()) ? label : toolkit.label();
      release.indexes[toolkit] = replace_all(table_value(torch_table(), "index").string(),
                                             "{toolkit}", release.labels[toolkit]);
      if (toolkit.vendor.is_cuda() || !toolkit.vendor.is_gpu()) release.for_aarch64.insert(toolkit);
    }
    if (const Value* builds = row.find("aarch64")) {
      const std::vector<Toolkit> toolkits = collect(builds->words(), Toolkit::parse);
      std::erase_if(release.for_aarch64,
                    [&](const Toolkit& one) { return std::ranges::count(toolkits, one) == 0; });
    }
    if (const Value* limits = row.find("gcc")) {
      for (const Value& limit : limits->table())
        release.newest_gcc[Toolkit::parse(limit.key)] = limit.number();
    }
    release.on_pypi = {{CpuArch::x86_64, {}}, {CpuArch::aarch64, {}}};
    for (const Value& build : row.at("pypi").table()) {
      release.on_pypi[parse_cpu_arch(build.key)] = Toolkit::parse(build.string());
    }
    for (const std::string& version : row.at("versions").words()) {
      release.version = Version::parse(version);
      if (!is_forgotten("torch-" + version) &&
          std::ranges::count(releases, release.version, &TorchRelease::version) == 0)
        releases.push_back(release);
    }
  }
  std::ranges::sort(releases, {}, &TorchRelease::version);
  return releases;
}

}  // namespace

const std::vector<TorchRelease>& torch_releases() {
  static const std::vector<TorchRelease> releases = read_releases();
  return releases;
}

bool TorchRelease::knows(GpuArch arch) const {
  arch.ptx = false;
  return std::ranges::any_of(torch_table().at("archs").table(), [&](const Value& row) {
    return Specifiers::try_parse(row.key).value().contains(version) &&
           std::ranges::count(row.words(), arch.str()) > 0;
  });
}

std::string pytorch_index(const Version& version, const Toolkit& toolkit) {
  const char* key = contains(version.str(), ".dev") ? "nightly-index"
                    : version.is_prerelease()       ? "test-index"
                                                    : "index";
  return replace_all(table_value(torch_table(), key).string(), "{toolkit}", toolkit.label());
}

const TorchRelease* find_torch_release(const Version& version) {
  const auto found =
      std::ranges::find(torch_releases(), version.without_local(), &TorchRelease::version);
  return found == torch_releases().end() ? nullptr : &*found;
}

}  // namespace kw
