// What the launcher is told: by the user's variables when it runs alone, or by a cell's build.
//
// A cell's shims name a settings file in KERNELWHEEL_CC_SETTINGS. It is one record (encoding.h)
// that opens with its format, 1, and lives only as long as that build.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/file.h"
#include "base/variables.h"
#include "compile/cache/team_cache.h"
#include "model/gpu/gpu_arch.h"

namespace kw::cc {

constexpr const char* settings_variable = "KERNELWHEEL_CC_SETTINGS";
constexpr const char* verify_variable = "KERNELWHEEL_CACHE_VERIFY";
constexpr const char* keep_bindings_variable = "KERNELWHEEL_KEEP_BINDINGS";
constexpr const char* keep_paths_variable = "KERNELWHEEL_KEEP_PATHS";

constexpr const char* always_witness_variable = "KERNELWHEEL_ALWAYS_WITNESS";

// The folders that differ from cell to cell.
struct CellFolders {
  // Private to the cell: the shims, the shadow toolkit and the tally.
  fs::path launcher;
  // The staged copy, which may be a whole repository.
  fs::path source;
  fs::path temp;
  fs::path environment;
  fs::path site_packages;
  fs::path python_include;
  // Empty without one.
  fs::path toolkit;
};

// The GPUs that a cell is for. Without any, no compile is looked at.
struct GpuAim {
  GpuArchMode mode = GpuArchMode::ask;
  std::vector<GpuArch> archs;
};

struct LauncherSettings {
  // The compile cache itself, not the folder above it.
  fs::path store;
  bool cache_enabled = true;
  std::uint64_t cache_limit = 0;
  // Where launchers agree on who runs, and what they may use together. 0 is no limit.
  fs::path slots;
  unsigned jobs = 0;
  std::uint64_t memory = 0;
  std::optional<CellFolders> cell;
  GpuAim aim;
  // The cell's torch, where its matrix has others to share with; else empty.
  std::string torch;
  // Let ptxas use threads for a large file.
  bool split_ptxas = false;
  // These come from variables in a cell too, so that no password is written down.
  std::optional<TeamSettings> team;
  // Compare each result with a plain compile.
  bool verify = false;
  // Compile Python's bindings also into units that make no use of them.
  bool keep_bindings = false;
  // Give no folder a stable name.
  bool keep_paths = false;
  // Share device code across torch versions even where that does not pay.
  bool always_witness = false;
};

fs::path store_folder(const fs::path& cache_dir);

// From KERNELWHEEL_CACHE_TEAM and its kin.
std::optional<TeamSettings> team_settings(const Variables& variables);
// From KERNELWHEEL_CACHE_SIZE and KERNELWHEEL_NO_CACHE.
LauncherSettings standalone_settings(const fs::path& cache_dir, const Variables& variables);
// Those of the cell that this process runs in, if it does; else the above.
LauncherSettings current_settings(const Variables& variables);
void write_cell_settings(const fs::path& path, const LauncherSettings& settings);

}  // namespace kw::cc
