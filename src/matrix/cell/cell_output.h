// A cell's folder of results: whether it is up to date, and putting a new wheel into it.
#pragma once

#include <optional>
#include <string>

#include "matrix/record/build_record.h"

namespace kw {

struct Freshness {
  // Set when the folder holds the very wheel that these inputs gave.
  std::optional<BuildRecord> record;
  // Otherwise why an earlier wheel will not do; empty if there is none.
  std::string reason;
};

// `variables_file` is where remember_variables() wrote, so that a changed one can be named.
Freshness check_freshness(const fs::path& folder, const Cell& cell, const Inputs& inputs,
                          const fs::path& variables_file);
void remember_variables(const Cell& cell, const fs::path& variables_file);

// Replaces the folder's wheel and record, and fills in the record's wheel fields.
void publish(const fs::path& folder, const fs::path& wheel, const fs::path& debug_files,
             const Cell& cell, BuildRecord& record);

}  // namespace kw
