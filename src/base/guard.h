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

class Guard {
 public:
  // The guard does `last_work` once this object or this process is gone, even of SIGKILL. It is out
  // of Ctrl-C's reach, and holds none of this process's pipes and locks but `kept`.
  explicit Guard(const std::function<void()>& last_work, const File* kept = nullptr);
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
