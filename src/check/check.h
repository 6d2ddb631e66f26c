// Judging a wheel without running anything from it: will it install, import and run, and where?
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/variables.h"
#include "check/coverage.h"
#include "model/config/check_settings.h"
#include "model/finding.h"
#include "model/gpu/gpu_catalog.h"
#include "model/gpu/toolkit.h"
#include "model/merged_wheel.h"
#include "model/python/version.h"

namespace kw {

struct InstallerFacts {
  Version python;
  // Nothing for musl.
  std::optional<Version> glibc;
};

struct CheckRequest {
  fs::path wheel;
  std::vector<GpuArch> gpu_archs;
  // Nobody asked for them, so a project that ignores them gets only notes.
  bool gpu_archs_are_default = false;
  // They were given to a compiler, so the wheel's own architectures are compared with them.
  bool gpu_archs_were_built = true;
  // Globs that must each match a member.
  std::vector<std::string> require;
  // Globs of libraries that the project leaves to the user's system: `exclude-libraries`.
  std::vector<std::string> exclude_libraries;
  // Libraries and symbols are resolved there, by reading files only.
  std::optional<fs::path> site_packages;
  // Its other folders of packages, such as those that a virtual environment inherits.
  std::vector<fs::path> import_path;
  // That environment's interpreter. Without it, Python's own symbols are taken on trust.
  std::optional<fs::path> python;
  // LD_LIBRARY_PATH and the others that the loader reads.
  Variables variables;
  // What its installer holds a wheel's tags and Requires-Python against.
  std::optional<InstallerFacts> installer;
  // Whether the wheel's requirements should be installed there, as they need not be for a build.
  bool environment_is_complete = false;
  // What it was built with, which its binaries must bear out whatever its label says.
  std::optional<Toolkit> toolkit;
  CheckSettings settings;
  // PyPI's default; a project can ask for more.
  std::uint64_t pypi_size_limit = std::uint64_t{100} << 20;
};

// How the whole wheel fares on one GPU.
struct GpuVerdict {
  Gpu gpu;
  Coverage coverage;
  // Whether the wheel has code for that vendor at all.
  bool vendor_is_served = false;
  bool requested = false;
  // The libraries that fall short.
  std::vector<std::string> short_libraries;
};

// What one target takes up once installed, and, estimated, in the wheel.
struct TargetSize {
  std::string target;
  std::uint64_t size = 0;
  std::uint64_t compressed_size = 0;
};

struct UnitReport {
  std::string name;
  bool has_kernels = false;
  std::vector<std::string> targets;
};

// Whether dlopen would succeed in the environment.
struct LoadVerdict {
  // The first reason why not; empty if it would.
  std::string fault;
  // The members, or files of the environment, that must be loaded first, and whether each must be
  // so with RTLD_GLOBAL.
  std::vector<std::pair<std::string, bool>> after;
};

struct LibraryReport {
  std::string member;
  std::uint64_t size = 0;
  std::uint64_t compressed_size = 0;
  // Those that hold kernels.
  std::vector<std::string> targets;
  std::vector<TargetSize> sizes;
  std::vector<UnitReport> units;
  // Only with an environment, and not for a program.
  std::optional<LoadVerdict> load;
};

struct WheelReport {
  fs::path file;
  // The gravest first.
  Findings findings;
  std::size_t ignored = 0;
  // Empty for a wheel without device code, unless GPUs were asked for.
  std::vector<GpuVerdict> gpus;
  bool has_unread_device_code = false;
  // It may run on a GPU without kernels in its libraries: by the config, by its loose files, or
  // as it has no libraries at all.
  bool may_have_other_kernels = false;
  // The major version of CUDA that its binaries link, if they link exactly one.
  std::optional<unsigned> cuda_major;
  // If they keep to torch's stable ABI: the oldest minor version that has their symbols.
  std::optional<Version> oldest_torch;
  std::optional<MergedWheel> merged;
  std::uint64_t size = 0;
  std::uint64_t compressed_size = 0;
  // The largest first.
  std::vector<LibraryReport> libraries;
  std::vector<TargetSize> sizes;

  // With `strict`, warnings count as errors.
  bool ok(bool strict = false) const;
};

// Prints nothing, and may be called from several threads. An unreadable wheel is a finding too.
WheelReport check_wheel(const CheckRequest& request);

}  // namespace kw
