// A CycloneDX bill of materials for the libraries that a repair bundles (PEP 770).
#pragma once

#include <string>

#include "repair/plan.h"

namespace kw {

// Below the .dist-info folder.
inline constexpr const char* sbom_member = "sboms/kernelwheel.cdx.json";

// Adds to `earlier`, the text that an earlier repair wrote, if any. Packages are looked up in the
// system below `root`. The result names no path of this machine and no time.
std::string make_sbom(const WheelName& wheel, const RepairPlan& plan, const std::string& earlier,
                      const fs::path& root);

}  // namespace kw
