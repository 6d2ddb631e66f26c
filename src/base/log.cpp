#include "base/log.h"

#include <fcntl.h>

#include <algorithm>
#include <ctime>

#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"

namespace kw {
namespace {

constexpr std::size_t longest_line = std::size_t{1} << 20;
constexpr std::size_t kept_output = std::size_t{1} << 16;

// How much of the text can be filtered now, as no secret goes on in what is still to come.
std::size_t finished_part(std::string_view text, std::size_t new_bytes) {
  const std::size_t old_bytes = text.size() - new_bytes;
  const std::size_t end = text.substr(old_bytes).find_last_of("\r\n");
  if (end != std::string_view::npos) return old_bytes + end + 1;
  if (text.size() < longest_line) return 0;
  const std::size_t space = text.rfind(' ');
  return space == std::string_view::npos ? text.size() : space + 1;
}

}  // namespace

Log::Log(const fs::path& path, Host host) : host_(std::move(host)) {
  make_folders(path.parent_path());
  file_ = File::open(path, O_CREAT | O_TRUNC | O_RDWR | O_APPEND);
  secrets_.learn(host_);
}

void Log::note(std::string_view line) const {
  file_.write(escape_controls(secrets_.hide(line)) + "\n");
}

void Log::limit_time(const std::string& setting, double seconds) {
  limit_setting_ = setting;
  limit_ = seconds;
  seconds_taken_ = 0;
  overrun_.reset();
}

ProcessResult Log::run(Process process) const {
  if (overrun_) throw Error(*overrun_);
  if (process.variables) secrets_.learn(*process.variables);
  for (const std::string& word : process.argv) secrets_.learn(word);
  std::vector<std::string> shown = process.argv;
  for (std::string& word : shown) {
    // Scripts given with -c are many lines long, and say nothing about this build.
    word = word.size() > 200 && contains(word, "\n") ? "..." : secrets_.hide(word);
  }
  // Not as a note, as the filter would misread the quotes that were added.
  file_.write(format("$ {}\n", escape_controls(format_command(shown))));

  std::string waiting;
  std::string tail;
  const auto pass_on = [&, listener = process.on_output](std::size_t size) {
    const std::string lines = secrets_.hide(std::string_view(waiting).substr(0, size));
    waiting.erase(0, size);
    file_.write(lines);
    if (listener) listener(lines);
    tail += lines;
    if (tail.size() > 2 * kept_output) tail.erase(0, tail.size() - kept_output);
  };
  process.on_output = [&](std::string_view bytes) {
    waiting += bytes;
    pass_on(finished_part(waiting, bytes.size()));
  };
  process.own_session = true;
  if (limit_ > 0) process.timeout = std::max(limit_ - seconds_taken_, 0.001);
  const double left = static_cast<double>(deadline_ - std::time(nullptr));
  const bool meets_deadline = deadline_ != 0 && (process.timeout == 0 || left < process.timeout);
  if (meets_deadline) process.timeout = std::max(left, 0.001);
  ProcessResult result = host_.run(process);
  if (!waiting.empty()) waiting += '\n';
  pass_on(waiting.size());
  result.out = std::move(tail);
  seconds_taken_ += result.seconds;
  if (result.timed_out && meets_deadline)
    throw Error(overrun_.emplace("the time limit was reached"));
  if (!result.timed_out || limit_ <= 0) return result;

  const std::string message =
      format("it was stopped at its {} of {}", limit_setting_, format_duration(limit_));
  note(message);
  const std::string said = last_words(result.out);
  overrun_.emplace(message, said.empty() ? "" : "its last output was\n" + said,
                   format("if it does not hang, raise {}", limit_setting_));
  throw Error(*overrun_);
}

std::string last_words(std::string_view output) {
  constexpr std::ptrdiff_t most = 8;
  constexpr std::size_t widest = 1000;
  std::vector<std::string> lines = split_any(hide_secrets(trim(output)), "\r\n");
  lines.erase(lines.begin(), lines.end() - std::min(most, std::ssize(lines)));
  for (std::string& line : lines) {
    if (line.size() > widest) line = line.substr(0, widest) + "...";
  }
  return join(lines, "\n");
}

}  // namespace kw
