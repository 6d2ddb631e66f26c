// A temporary folder that goes away even when this process is killed.
#pragma once

#include <sys/types.h>

#include "base/file.h"

namespace kw::cc {

class Scratch {
 public:
  // It forks, so make it before starting threads.
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const fs::path& path() const { return folder_.path(); }

 private:
  TempDir folder_;
  // The janitor cleans up when this closes.
  File lifeline_;
  pid_t janitor_ = -1;
};

}  // namespace kw::cc
