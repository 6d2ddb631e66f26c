// The twins for PyPI, which takes no local versions: one variant's wheels without their label.
#pragma once

#include "release/publication.h"
#include "release/wheel_set.h"

namespace kw {

// The wheels of `variant`, which may be empty if the set has only one. Throws otherwise, and if two
// of them would become one file.
std::vector<const Candidate*> choose_for_pypi(const WheelSet& set, const std::string& variant);

// Stages a twin of each, checks it against PyPI's rules, and returns the files that they will be.
std::vector<fs::path> stage_twins(const std::vector<const Candidate*>& chosen,
                                  std::optional<std::uint64_t> size_limit, Publication& publication,
                                  Findings& findings);

}  // namespace kw
