// All that an index remembers of one wheel, so that the file is never read again.
#pragma once

#include <string>
#include <vector>

#include "check/check.h"
#include "check/stack_claims.h"
#include "format/wheel/wheel_name.h"
#include "model/build_summary.h"
#include "model/python/python_version.h"

namespace kw {

struct GpuSupport {
  GpuArch arch;
  Support support = Support::none;
  // The oldest NVIDIA driver branch that will do; 0 where none is known.
  unsigned driver = 0;
};

struct ReleasedWheel {
  WheelName name;
  // Canonical.
  std::string project;
  Version version;
  std::string variant;
  // What it was built with, as far as its record, its label or its binaries tell.
  Label stack;
  // The very release of torch, where that is known.
  std::optional<Version> built_with_torch;

  // Of a merged wheel: the minor versions that it has for every one of its Pythons.
  std::vector<Version> merged_torches;
  std::string summary;
  std::string requires_python;
  // Its requirements on torch, with their markers.
  std::vector<Requirement> torch_requirements;

  std::uint64_t size = 0;
  std::string sha256;
  std::string metadata_sha256;
  // Empty for a file that lies beside the index.
  std::string url;
  // The index of its toolkit, if that lists it too.
  std::string also_in;
  // Why, perhaps in no words, if it is yanked.
  std::optional<std::string> yanked;
  // Of a wheel variant: the last part of its file's name, and its properties as JSON.
  std::string variant_label;
  std::string variant_properties;

  // Of the vendors that it has code for. Empty for a wheel without device code.
  std::vector<GpuSupport> gpus;
  // Whether it may use a GPU even so, as by compiling its kernels when it runs.
  bool may_have_other_kernels = true;
  std::vector<TargetSize> sizes;
  Findings findings;
  std::vector<BuildTimes> builds;
  std::vector<TestRun> tests;

  // A minor version.
  std::optional<Version> newest_torch() const {
    return merged_torches.empty() ? stack.torch : merged_torches.back();
  }

  // Sets `name`, `project` and `version`. Throws unless the name is a wheel's, and safe in a URL.
  static ReleasedWheel named(const std::string& file_name);

  // "cu130torch2.11/demo", below the index's root.
  fs::path folder() const { return fs::path(variant) / project; }
  std::string file_name() const;
  // Equal for two spellings of a name that installers cannot tell apart.
  std::string identity() const;

  // By its tags and Requires-Python. Without `full_version`, some patch release must be allowed.
  bool serves(const PythonVersion& python, const std::optional<Version>& full_version = {}) const;
  bool serves(CpuArch cpu) const;
  // The oldest glibc that its tags allow on that CPU; nothing if they name none.
  std::optional<Version> oldest_glibc(CpuArch cpu) const;
  // It is for a GPU toolkit, but has nothing for any GPU.
  bool lacks_kernels() const;
  // "CUDA 13.0", "CUDA 12"; empty if it is not known.
  std::string toolkit_title() const;
};

// Of two wheels of one version that both fit a machine, whether pip and uv take `left`.
bool installers_prefer(const ReleasedWheel& left, const ReleasedWheel& right);

}  // namespace kw
