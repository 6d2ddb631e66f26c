// How one cell's build ended.
#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "matrix/record/build_record.h"

namespace kw {

struct CellResult {
  // `compiled` is a compile shard's, and `stopped` is by the time limit.
  enum class Status { built, up_to_date, failed, skipped, compiled, stopped };

  std::string cell;
  Status status = Status::failed;
  // Holds the wheel, its record and the log.
  fs::path folder;
  BuildRecord record;
  double seconds = 0;
  // Why it failed, or was skipped.
  std::optional<Error> error;
  // In `folder`.
  std::string log = log_name;

  void stop() {
    status = Status::stopped;
    error = Error(cell + " was stopped at the time limit", {}, "build again, with the same cache")
                .as(Error::Kind::of_cell);
  }
};

// The error, with a message that names the cell.
inline Error failure_of(const std::string& cell, const Error& error) {
  return error.kind() == Error::Kind::of_cell
             ? error
             : error.within(cell + " failed").as(Error::Kind::of_cell);
}

}  // namespace kw
