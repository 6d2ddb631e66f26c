// The index's page for people: page.html, with page.css, page.js and the index's data inside it.
#pragma once

#include <string>

#include "release/index_state.h"

namespace kw {

std::string render_page(const IndexState& state);

}  // namespace kw
