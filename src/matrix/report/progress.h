// Shows on stderr what each cell is doing: redrawn lines on a terminal, plain lines elsewhere.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "base/file.h"
#include "base/units.h"
#include "matrix/cell/cell_result.h"

namespace kw {

// Hears all that a Progress is told, one call at a time, to pass it on to another machine.
class ProgressListener {
 public:
  virtual ~ProgressListener() = default;
  virtual void began_step(const std::string& cell, const std::string& step,
                          const fs::path& tally) = 0;
  virtual void said(const std::string& cell, const std::string& line) = 0;
  virtual void pulsed(const std::string& cell, const std::string& line) = 0;
  virtual void ended(const CellResult& result) = 0;
};

// Any thread may call it.
class Progress {
 public:
  explicit Progress(std::size_t cell_count, ProgressListener* listener = nullptr);

  // While the step lasts, the compiles in the launcher's folder `tally` are counted.
  void begin_step(const std::string& cell, const std::string& step, const fs::path& tally = {});
  // A line that stays.
  void say(const std::string& cell, const std::string& line);
  // A line for a log, which has no live ones.
  void pulse(const std::string& cell, const std::string& line);
  // Takes away the live line of something that has not ended, such as a job that left the queue.
  void withdraw(const std::string& name);
  // Ends the cell, with its warnings and how it went.
  void end_cell(const CellResult& result);
  // Those that have ended. Call it last.
  std::vector<CellResult> take_results() { return std::move(results_); }

 private:
  struct Running {
    std::string step;
    fs::path tally;
    Stopwatch stopwatch;
  };

  // Writes `text` above the live lines. The mutex is held.
  void draw(const std::string& text);

  const bool live_;
  const std::size_t cell_count_;
  ProgressListener* const listener_;
  std::vector<CellResult> results_;
  std::size_t lines_drawn_ = 0;
  std::map<std::string, Running> running_;
  std::mutex mutex_;
  std::condition_variable_any tick_;
  // Last, so that it stops before the rest is destroyed.
  std::jthread ticker_;
};

}  // namespace kw
