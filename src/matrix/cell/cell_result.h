// How one cell's build ended.
#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "matrix/record/build_record.h"

namespace kw {

struct CellResult {
  enum class Status { built, up_to_date, failed, skipped };

  std::string cell;
  Status status = Status::failed;
  // Holds the wheel, its record and the log.
  fs::path folder;
  BuildRecord record;
  double seconds = 0;
  // Why it failed, or was skipped.
  std::optional<Error> error;
};

// The error, with a message that names the cell.
inline Error failure_of(const std::string& cell, const Error& error) {
  return error.kind() == Error::Kind::of_cell
             ? error
             : error.within(cell + " failed").as(Error::Kind::of_cell);
}

}  // namespace kw
