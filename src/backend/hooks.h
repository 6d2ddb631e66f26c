// The hooks of PEP 517 and PEP 660, which the Python package kernelwheel.backend forwards here.
#pragma once

#include <string>
#include <vector>

#include "backend/job.h"

namespace kw {

std::vector<std::string> hook_requirements(const BackendJob& job);

// These write into `folder`, and return the name of what they wrote.
std::string hook_metadata(const BackendJob& job, const fs::path& folder);
std::string hook_wheel(const BackendJob& job, const fs::path& folder, bool editable);
std::string hook_sdist(const BackendJob& job, const fs::path& folder);

}  // namespace kw
