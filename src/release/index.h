// Adding a release to a static index, which keeps all earlier ones.
//
//   index.html, kernelwheel-index.json     the page for people, and the state
//   VARIANT/index.{html,json}              the root of one index for installers
//   VARIANT/PROJECT/index.{html,json}      with each wheel and its .metadata beside them
#pragma once

#include "release/index_upkeep.h"
#include "release/publication.h"
#include "release/wheel_set.h"

namespace kw {

// The wheel's URL below `base_url`, with {version} and {variant} filled in. Throws a usage error
// for any other placeholder.
std::string asset_url(const std::string& base_url, const ReleasedWheel& wheel);

// Stages the wheels and all pages that change, and returns how many wheels are new. Adds findings
// instead if a published name would get other bytes. An empty `url` keeps the index's own.
std::size_t stage_index(WheelSet& set, const std::string& url, const IndexUpkeep& upkeep,
                        Publication& publication);

// Stages what must be uploaded to the base URL: each wheel and its metadata file.
void stage_assets(const WheelSet& set, bool by_variant, Publication& publication);

}  // namespace kw
