// The settings for kernelwheel's own build backend.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace kw {

struct Extension;

struct BackendSettings {
  // Null where none is declared. Shared, as every cell copies its settings.
  std::shared_ptr<const std::vector<Extension>> declared;
  std::vector<std::string> packages;
  std::vector<std::string> package_data;
  std::vector<std::string> package_exclude;
  std::vector<std::string> sdist_include;
  std::vector<std::string> sdist_exclude;
  std::string version_file;
  bool git_sha = false;

  const std::vector<Extension>& extensions() const;
};

}  // namespace kw
