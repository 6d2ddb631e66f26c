// What from-record takes from an earlier build's record, to build the cell with the same again.
#pragma once

#include "matrix/record/build_record.h"

namespace kw {

struct EarlierBuild : BuildRecord {
  std::string cell;

  // "setuptools==80.9.0", for each package.
  std::vector<std::string> constraints() const;
  // What could not be made the same, a sentence each.
  std::vector<std::string> differences(const BuildRecord& now) const;
};

// Nothing without from-record. One record is returned even if it is of another cell.
std::optional<EarlierBuild> read_earlier_build(const Cell& cell);

}  // namespace kw
