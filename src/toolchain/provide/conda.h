// Chooses and installs packages of conda-forge, with micromamba or else with py-rattler.
#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/log.h"
#include "model/cpu_arch.h"
#include "model/document.h"

namespace kw {

// One file of a channel. It has no URL, so that any mirror can serve it.
struct CondaPackage {
  std::string name;
  std::string version;
  std::string build;
  std::string subdir;
  std::string file;
  std::string sha256;
  std::uint64_t size = 0;

  // The fields in this order, with spaces between.
  std::string str() const;
  // Throws unless each field is one plain word, and the digest is a digest.
  static CondaPackage parse(std::string_view line);
  // The same from JSON, where `file_key` names the file.
  static CondaPackage of(const nlohmann::ordered_json& json, const char* file_key);
};

// data/conda.toml.
const Value& conda_table();
// One of its lists, with {cpu}, {subdir} and each {name} of `values` filled in.
std::vector<std::string> conda_specs(const Value& list, CpuArch cpu,
                                     std::map<std::string, std::string> values = {});

struct CondaSource {
  // The URL of conda-forge, or of a mirror.
  std::string channel;
  // Where downloads are kept, unless CONDA_PKGS_DIRS says.
  fs::path downloads;
  Host host;
  // Ours, which notes what goes into uv's.
  fs::path cache_dir;
};

class Conda {
 public:
  // Throws if there is neither micromamba nor uv.
  Conda(CondaSource source, const Log& log);

  // Sorted by name. `glibc` is the version that the packages will run on.
  std::vector<CondaPackage> solve(const std::vector<std::string>& specs, CpuArch cpu,
                                  const std::string& glibc) const;
  // Exactly these, checked against their digests. `prefix` must not exist.
  void install(const std::vector<CondaPackage>& packages, CpuArch cpu,
               const fs::path& prefix) const;

 private:
  std::vector<CondaPackage> solve_with_micromamba(const std::vector<std::string>& specs,
                                                  CpuArch cpu, const Host& host) const;
  void run_rattler(const std::vector<std::string>& arguments, const Host& host) const;
  std::vector<std::string> micromamba_create(CpuArch cpu, const fs::path& prefix) const;

  CondaSource source_;
  const Log& log_;
  // Only one of the two is set.
  fs::path micromamba_;
  fs::path uv_;
  // For what must not be on a command line, where other users could read a mirror's password.
  TempDir private_;
};

}  // namespace kw
