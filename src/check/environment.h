// Whether a wheel would install and load in one environment.
#pragma once

#include "check/check.h"
#include "check/contents.h"
#include "check/link_graph.h"
#include "model/python/packages.h"

namespace kw {

// The one that `import torch` would use. NVIDIA's packages lie beside it.
std::optional<PythonPackage> installed_torch(const CheckRequest& request);

// Adds to the report's findings, settles those that the wheel alone left in doubt, and gives each
// of its libraries a verdict. The request must have `site_packages`.
void check_environment(const Contents& contents, const std::vector<Load>& loads,
                       const CheckRequest& request, WheelReport& report);

}  // namespace kw
