// The files through which a build and one of its jobs on another machine talk. They hold no setting
// and no variable, as those may be secret.
//
// Format 3, which lives as long as the run:
//
//   STEM.cells   the names of the order's cells that this job builds, one a line
//   STEM.shard   I/N, if the job is a compile shard
//   STEM.events  one JSON object a line, appended by the job. Its "event" is "step", "line",
//                "result" (how a cell ended) or "refusal" (why no cell could start). A line without
//                its newline does not count yet
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "matrix/report/progress.h"

namespace kw {

// Also starts the events, so that no network file system remembers them as missing.
void write_job_cells(const fs::path& stem, const std::vector<std::string>& cells);
std::vector<std::string> read_job_cells(const fs::path& stem);
void write_job_shard(const fs::path& stem, const std::string& shard);
// Empty for a job that makes wheels.
std::string read_job_shard(const fs::path& stem);

class JobEventWriter : public ProgressListener {
 public:
  explicit JobEventWriter(const fs::path& stem);

  void began_step(const std::string& cell, const std::string& step, const fs::path& tally) override;
  void said(const std::string& cell, const std::string& line) override;
  void pulsed(const std::string& cell, const std::string& line) override;
  void ended(const CellResult& result) override;
  void refused(const Error& error) const;

 private:
  fs::path path_;
};

class JobEventReader {
 public:
  explicit JobEventReader(const fs::path& stem);

  // Shows what was written since the last call, and returns the results among that.
  std::vector<CellResult> replay(Progress& progress);
  bool has_started() const { return offset_ > 0; }
  const std::optional<Error>& refusal() const { return refusal_; }

 private:
  fs::path path_;
  std::size_t offset_ = 0;
  std::optional<Error> refusal_;
};

}  // namespace kw
