// RECORD: a CSV file that gives each member of a wheel its hash and size.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/sha256.h"

namespace kw {

// The fields as they are written. RECORD's own row has no hash and no size.
struct RecordRow {
  std::string path;
  std::string hash;  // "sha256=" and unpadded URL-safe base64
  std::string size;

  bool operator==(const RecordRow&) const = default;
};

// Throws Error on a row that does not have three fields.
std::vector<RecordRow> parse_record(std::string_view text);
std::string format_record(const std::vector<RecordRow>& rows);

// A digest as RECORD spells it.
std::string record_hash(const Digest& digest);
std::string record_hash(std::string_view algorithm, std::span<const std::uint8_t> digest);

}  // namespace kw
