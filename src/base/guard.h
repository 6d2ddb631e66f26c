// A small process that tidies up after this one, however this one ends.
#pragma once

#include <sys/types.h>

#include <functional>

#include "base/file.h"

namespace kw {

struct Pipe {
  Pipe();

  File reader;
  File writer;
};

// For a process that was just forked, and will run no other program. It leaves the session, and
// keeps `input` as its stdin, `kept` as descriptor 3, and none of its parent's other files.
void stand_apart(const File& input, const File* kept = nullptr);

class Guard {
 public:
  // The guard does `last_work` once this object or this process is gone, even of SIGKILL. It is out
  // of Ctrl-C's reach, and holds none of this process's pipes and locks but `kept`.
  // Until then it calls `on_pause` with true when this process is stopped, as by Ctrl-Z, and with
  // false when it goes on.
  explicit Guard(const std::function<void()>& last_work, const File* kept = nullptr,
                 const std::function<void(bool)>& on_pause = {});
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  // Waits for that work.
  ~Guard();

  // False if no process could be started.
  bool is_watching() const { return pid_ > 0; }
  // Ends the guard without its work.
  void dismiss() const;

 private:
  Pipe lifeline_;
  pid_t pid_;
};

}  // namespace kw
