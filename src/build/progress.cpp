#include "build/progress.h"

#include "base/terminal.h"
#include "base/text.h"
#include "compile/tally.h"

namespace kw {

Progress::Progress(std::size_t cell_count)
    : live_(is_terminal(Stream::err)), cell_count_(cell_count) {
  if (!live_) return;
  ticker_ = std::jthread([this](const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!tick_.wait_for(lock, stop, std::chrono::milliseconds(250),
                           [&] { return stop.stop_requested(); }))
      draw("");
  });
}

void Progress::begin_step(const std::string& cell, const std::string& step, const fs::path& tally) {
  const std::lock_guard lock(mutex_);
  running_[cell].step = step;
  running_[cell].tally = tally;
  draw(live_ ? "" : format("{}: {}\n", cell, step));
}

void Progress::say(const std::string& cell, const std::string& line) {
  const std::lock_guard lock(mutex_);
  draw(format("{}: {}\n", cell, line));
}

void Progress::end_cell(const std::string& cell, const std::string& text) {
  const std::lock_guard lock(mutex_);
  running_.erase(cell);
  ++ended_;
  draw(text);
}

void Progress::draw(const std::string& text) {
  if (!live_) return print(Stream::err, text);
  std::vector<std::vector<std::string>> rows;
  for (const auto& [cell, running] : running_) {
    const CompileTally tally = running.tally.empty() ? CompileTally() : read_tally(running.tally);
    const std::string compiles =
        format(": {} compiled, {} shared", tally.compiled + tally.uncached, tally.shared);
    rows.push_back({"  " + cell, format_duration(running.stopwatch.seconds()),
                    running.step + (tally.units.empty() ? "" : compiles)});
  }
  std::vector<std::string> lines = split_lines(format_table(rows));
  if (!lines.empty()) lines.push_back(format("  {} of {} cells done", ended_, cell_count_));

  // A line that wrapped would throw the count off.
  std::string screen = lines_drawn_ > 0 ? format("\x1b[{}F\x1b[J{}", lines_drawn_, text) : text;
  for (const std::string& line : lines)
    screen += line.substr(0, terminal_width(Stream::err) - 1) + "\n";
  lines_drawn_ = lines.size();
  print(Stream::err, screen);
}

}  // namespace kw
