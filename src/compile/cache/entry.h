// The sealed form in which a value is kept under its key, on disk or in a team's cache.
//
// Format 1: "KWC1", then one zstd frame with its content size and checksum. The frame holds the
// 32-byte key and then the value, so an entry that lies under another key is noticed too.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/sha256.h"

namespace kw::cc {

// Where a cache in `folder` keeps it.
fs::path entry_path(const fs::path& folder, const Digest& key);

std::string seal_entry(const Digest& key, std::string_view value);
// Nothing if it is damaged.
std::optional<std::string> open_entry(const Digest& key, std::string_view entry);

}  // namespace kw::cc
