// What a project's files suggest about how to build it. None of its code is run.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/file.h"
#include "model/gpu/gpu_arch.h"

namespace kw {

struct ProjectSurvey {
  // Those that it has sources for; of a fork and its original, the original.
  std::set<Vendor> vendors;
  // Those that its build scripts name, but for those in a branch for another CPU.
  std::vector<GpuArch> gpu_archs;
  // With the values that turn them on: such scripts download a wheel, or skip the kernels, without.
  std::map<std::string, std::string> force_variables;
  // The others that setup.py reads.
  std::set<std::string> other_variables;
};

ProjectSurvey survey_project(const fs::path& folder);

}  // namespace kw
