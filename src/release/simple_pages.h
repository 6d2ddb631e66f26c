// The pages that installers read, for each variant: HTML (PEP 503) and JSON (PEP 691 and 700), with
// hashes, Requires-Python and the metadata files of PEP 658.
#pragma once

#include "release/index_state.h"
#include "release/publication.h"

namespace kw {

// Each with its text, and after those that it links to.
using SimplePages = std::vector<std::pair<fs::path, std::string>>;
SimplePages simple_pages(const IndexState& state);

}  // namespace kw
