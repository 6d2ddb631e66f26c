// The files through which a build and one of its jobs on another machine talk. They hold no setting
// and no variable, as those may be secret.
//
// Format 2. STEM.json is the order: {"schema": 2, "cells": [NAME...], "jobs": N, "snapshot": PATH},
// with the path percent-encoded. STEM.events has one JSON object a line, appended by the job. Its
// "event" is "step", "line", "result" (how a cell ended) or "refusal" (why no cell could start). A
// line without its newline does not count yet.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "matrix/cell/cell_result.h"
#include "matrix/report/progress.h"

namespace kw {

struct JobOrder {
  std::vector<std::string> cells;
  // Compiles at a time.
  unsigned jobs = 1;
  // The folder of the source's snapshot.
  fs::path snapshot;
};

// Also starts the events, so that no network file system remembers them as missing.
void write_job_order(const fs::path& stem, const JobOrder& order);
JobOrder read_job_order(const fs::path& stem);

class JobEventWriter : public ProgressListener {
 public:
  explicit JobEventWriter(const fs::path& stem);

  void began_step(const std::string& cell, const std::string& step, const fs::path& tally) override;
  void said(const std::string& cell, const std::string& line) override;
  void ended(const CellResult& result) override;
  void refused(const Error& error) const;

 private:
  fs::path path_;
};

class JobEventReader {
 public:
  explicit JobEventReader(const fs::path& stem);

  // Tells `listener` what was written since the last call. Results come without their folder.
  void replay(ProgressListener& listener);
  const std::optional<Error>& refusal() const { return refusal_; }

 private:
  fs::path path_;
  std::size_t offset_ = 0;
  std::optional<Error> refusal_;
};

}  // namespace kw
