#include "base/log.h"

#include <fcntl.h>

#include <algorithm>

#include "base/text.h"
#include "base/url.h"

namespace kw {

Log::Log(const fs::path& path) {
  make_folders(path.parent_path());
  file_ = File::open(path, O_CREAT | O_TRUNC | O_RDWR | O_APPEND);
}

void Log::note(std::string_view line) const {
  file_.write(hide_credentials(line) + "\n");
}

ProcessResult Log::run(Process process) const {
  // Scripts given with -c are many lines long, and say nothing about this build.
  std::vector<std::string> shown = process.argv;
  for (std::string& word : shown) {
    if (word.size() > 200 && contains(word, "\n")) word = "...";
  }
  note("$ " + format_command(shown));
  const std::uint64_t start = file_.size();
  process.log = &file_;
  process.own_session = true;
  ProcessResult result = run_process(process);
  if (!result.ok()) {
    result.out.resize(file_.size() - start);
    file_.read_at(start, result.out);
  }
  return result;
}

std::string last_words(std::string_view output) {
  constexpr std::ptrdiff_t most = 8;
  std::vector<std::string> lines = split_any(trim(output), "\r\n");
  lines.erase(lines.begin(), lines.end() - std::min(most, std::ssize(lines)));
  return hide_credentials(join(lines, "\n"));
}

}  // namespace kw
