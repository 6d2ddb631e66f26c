// AWS's Signature Version 4, for S3.
#pragma once

#include <ctime>

#include "base/http.h"
#include "compile/cache/team_cache.h"

namespace kw::cc {

// For a request without a query. `path` is escaped.
HttpClient::Headers signed_headers(const TeamSettings& settings, const std::string& method,
                                   const std::string& path, std::string_view body, std::time_t now);

}  // namespace kw::cc
