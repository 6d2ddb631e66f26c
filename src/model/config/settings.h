// Every setting, and the one table of keys that config files, variables and flags all go through.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/host.h"
#include "model/config/backend_settings.h"
#include "model/config/cache_limit.h"
#include "model/config/check_settings.h"
#include "model/config/cluster_settings.h"
#include "model/config/container_settings.h"
#include "model/config/overlay_settings.h"
#include "model/config/toolchain_settings.h"
#include "model/config/wheel_settings.h"
#include "model/cpu_arch.h"
#include "model/document.h"
#include "model/gpu/gpu_arch.h"
#include "model/gpu/toolkit.h"
#include "model/gpu/toolkit_table.h"
#include "model/python/python_version.h"
#include "model/python/version.h"

namespace kw {

// The keys' own help, in settings.cpp, says what each means.
struct Settings {
  std::vector<PythonVersion> python;
  // Unset when nobody said; empty for a torch-free project.
  std::optional<std::vector<Version>> torch;
  std::vector<Toolkit> toolkit;
  std::vector<CpuArch> cpu_arch;

  bool skip = false;
  std::vector<GpuArch> gpu_arch;
  // CMake's words for all that a toolkit compiles for. Either takes the place of the list.
  enum class GpuArchGroup { none, all, all_major } gpu_arch_group = GpuArchGroup::none;
  GpuArchMode gpu_arch_mode = GpuArchMode::ask;
  std::optional<Toolkit> torch_toolkit;
  std::vector<std::string> torch_overrides;
  std::string torch_index;
  bool allow_unknown_toolkit = false;
  std::vector<std::string> build_requires;
  std::map<std::string, std::string> environment;
  std::map<std::string, std::vector<std::string>> config_settings;
  std::string label = "{toolkit}torch{torch}";
  bool repair = true;
  std::optional<std::string> platform;
  std::vector<std::string> exclude_libraries;
  std::vector<std::string> include_libraries;
  std::vector<std::string> require;
  CheckSettings check;
  std::optional<std::vector<std::string>> test_import;
  std::vector<std::string> test_requires;
  std::string test_command;
  // In seconds; 0 for no limit.
  double build_timeout = 0;
  double test_timeout = 0;

  bool skip_missing_python = false;
  fs::path source_root;
  std::vector<std::string> source_exclude;
  enum class Staging { automatic, copy, mount } staging = Staging::automatic;
  fs::path out = "wheelhouse";
  fs::path cache_dir;
  fs::path work_dir;
  fs::path download_dir;
  fs::path temp_dir;
  bool cache = true;
  std::uint64_t cache_size = default_cache_limit;
  // 0 for one a core.
  unsigned jobs = 0;

  WheelSettings wheel;
  ToolchainSettings toolchains;
  ContainerSettings container;
  OverlaySettings overlay;
  ClusterSettings cluster;
  BackendSettings backend;

  // What the config was loaded with.
  std::shared_ptr<const Host> host = std::make_shared<Host>();

  // `cache_dir`, or else the default one.
  fs::path cache_folder() const;
  // `work_dir` or else the default one, without links.
  fs::path work_folder() const;
  // What `gpu-arch` asks of that toolkit; empty if it is not set.
  std::vector<GpuArch> gpu_archs_of(const ToolkitFacts& facts) const;
};

struct Key {
  enum class Scope {
    // Spans the matrix.
    axis,
    // An override can change it for some cells, and a change rebuilds them.
    cell,
    // Of the whole run.
    run,
  };
  // A list is also split at commas, semicolons and spaces; items are not.
  // Folders are a table of them.
  enum class Type { on_by_default, off_by_default, text, folder, list, items, table, folders };

  std::string name;
  Scope scope;
  Type type;
  std::string help;
  // Throws when the value is not valid.
  void (*apply)(Settings&, const Value&);
  // False for a key that only a file can set.
  bool has_flag = true;
  // False for a key of a cell that cannot change its wheel.
  bool rebuilds = true;
};

const std::vector<Key>& all_keys();
// nullptr if there is none. `name` is canonical.
const Key* find_key(const std::string& name);

}  // namespace kw
