#include "matrix/report/progress.h"

#include "base/terminal.h"
#include "base/text.h"
#include "compile/tally.h"
#include "matrix/cell/cell_result.h"

namespace kw {
namespace {

// Lines that scrolled off the screen could not be redrawn.
constexpr std::size_t most_live_lines = 20;

std::string closing_text(const CellResult& result) {
  const bool colour = uses_colour(Stream::err);
  std::string text;
  for (const std::string& warning : result.record.warnings) {
    text += format("{}: {} {}\n", result.cell, paint("warning:", Colour::yellow, colour), warning);
  }
  if (result.status == CellResult::Status::skipped && result.error)
    return format("{}: skipped, as {}\n", result.cell, result.error->what());
  if (result.error) return text + result.error->render(colour);
  if (result.status == CellResult::Status::up_to_date)
    return format("{}: up to date\n", result.cell);
  return text + format("{}: {} in {}\n", result.cell,
                       paint(result.status == CellResult::Status::compiled ? "compiled its share"
                                                                           : "built",
                             Colour::green, colour),
                       format_duration(result.seconds));
}

}  // namespace

Progress::Progress(std::size_t cell_count, ProgressListener* listener)
    : live_(is_terminal(Stream::err)), cell_count_(cell_count), listener_(listener) {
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
  if (listener_ != nullptr) listener_->began_step(cell, step, tally);
  running_[cell].step = step;
  running_[cell].tally = tally;
  draw(live_ ? "" : format("{}: {}\n", cell, step));
}

void Progress::say(const std::string& cell, const std::string& line) {
  const std::lock_guard lock(mutex_);
  if (listener_ != nullptr) listener_->said(cell, line);
  draw(format("{}: {}\n", cell, line));
}

void Progress::pulse(const std::string& cell, const std::string& line) {
  const std::lock_guard lock(mutex_);
  if (listener_ != nullptr) listener_->pulsed(cell, line);
  if (!live_) draw(format("{}: {}\n", cell, line));
}

void Progress::withdraw(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (running_.erase(name) > 0) draw("");
}

void Progress::end_cell(const CellResult& result) {
  const std::lock_guard lock(mutex_);
  if (listener_ != nullptr) listener_->ended(result);
  running_.erase(result.cell);
  results_.push_back(result);
  draw(closing_text(result));
}

void Progress::draw(const std::string& text) {
  if (!live_) return print(Stream::err, text);
  std::vector<std::vector<std::string>> rows;
  for (const auto& [cell, running] : running_) {
    if (rows.size() == most_live_lines) break;
    const CompileTally tally = running.tally.empty() ? CompileTally() : read_tally(running.tally);
    const std::string compiles =
        format(": {} compiled, {} shared", tally.compiled + tally.uncached, tally.shared);
    rows.push_back({"  " + cell, format_duration(running.stopwatch.seconds()),
                    running.step + (tally.units.empty() ? "" : compiles)});
  }
  std::vector<std::string> lines = split_lines(format_table(rows));
  if (running_.size() > rows.size())
    lines.push_back(format("  and {} more", running_.size() - rows.size()));
  if (!lines.empty())
    lines.push_back(format("  {} of {} cells done", results_.size(), cell_count_));

  // A line that wrapped would throw the count off.
  const std::string erase = lines_drawn_ > 0 ? format("\x1b[{}F\x1b[J", lines_drawn_) : "";
  std::string screen = text;
  for (const std::string& line : lines)
    screen += line.substr(0, terminal_width(Stream::err) - 1) + "\n";
  lines_drawn_ = lines.size();
  print_verbatim(Stream::err, erase + fit_to_show(Stream::err, screen));
}

}  // namespace kw
