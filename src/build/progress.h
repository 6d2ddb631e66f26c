// Shows on stderr what each cell is doing: redrawn lines on a terminal, plain lines elsewhere.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "base/file.h"
#include "base/units.h"

namespace kw {

// Any thread may call it.
class Progress {
 public:
  explicit Progress(std::size_t cell_count);

  // While the step lasts, the compiles in the launcher's folder `tally` are counted.
  void begin_step(const std::string& cell, const std::string& step, const fs::path& tally = {});
  // A line that stays.
  void say(const std::string& cell, const std::string& line);
  // Ends the cell; `text` stays, and ends in a newline.
  void end_cell(const std::string& cell, const std::string& text);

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
  std::size_t ended_ = 0;
  std::size_t lines_drawn_ = 0;
  std::map<std::string, Running> running_;
  std::mutex mutex_;
  std::condition_variable_any tick_;
  // Last, so that it stops before the rest is destroyed.
  std::jthread ticker_;
};

}  // namespace kw
