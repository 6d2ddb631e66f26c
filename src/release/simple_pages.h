// The pages that installers read, for each variant: HTML (PEP 503) and JSON (PEP 691 and 700), with
// hashes, Requires-Python and the metadata files of PEP 658.
#pragma once

#include "release/index_state.h"
#include "release/publication.h"

namespace kw {

void add_simple_pages(const IndexState& state, Publication& publication);

}  // namespace kw
