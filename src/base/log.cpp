#include "base/log.h"

#include <fcntl.h>

#include "base/text.h"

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

std::string hide_credentials(std::string_view text) {
  std::string hidden;
  for (std::size_t at = text.find("://"); at != std::string_view::npos; at = text.find("://")) {
    hidden += text.substr(0, at + 3);
    text.remove_prefix(at + 3);
    const std::size_t end = text.substr(0, text.find_first_of("/ \t\n'\"")).rfind('@');
    if (end == std::string_view::npos) continue;
    hidden += "***";
    text.remove_prefix(end);
  }
  return hidden.append(text);
}

}  // namespace kw
