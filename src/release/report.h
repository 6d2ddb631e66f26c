// What `release` and `select` print, for people and for scripts. docs/release.md has the fields.
#pragma once

#include <string>

#include "release/release.h"
#include "release/selection.h"

namespace kw {

// Of a release that was not refused.
std::string release_text(const ReleaseRequest& request, const ReleaseResult& result, bool colour);
std::string release_json(const ReleaseRequest& request, const ReleaseResult& result);

// Why no wheel fits.
Error selection_error(const InstallTarget& target, const Selection& selection);
std::string selection_json(const InstallTarget& target, const Selection& selection);

}  // namespace kw
