// Picks the first real error out of a failed build's output, however long that is.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace kw {

class FirstError {
 public:
  // Takes all the output, in whole lines.
  void read(std::string_view lines);

  // The first error of a compiler, a linker or CMake, with the lines that belong to it. Failing
  // that, what ninja's first failed command said, the last Python exception, or else the end. A
  // line about a full disk is never left out. `tail` is the end of the output. Paths in `folder`
  // are shown relative to it.
  std::string text(std::string_view tail, const fs::path& folder) const;

 private:
  enum class Reading { anything, tool_error, failed_command, failed_output };

  void read_line(const std::string& line);

  Reading reading_ = Reading::anything;
  std::vector<std::string> tool_error_;
  std::vector<std::string> failed_step_;
  std::string full_disk_;
};

// Whether the text has the system's words for one.
bool tells_of_full_disk(std::string_view text);

}  // namespace kw
