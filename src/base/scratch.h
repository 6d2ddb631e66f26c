// A temporary folder that goes away even when this process is killed.
#pragma once

#include "base/file.h"
#include "base/guard.h"

namespace kw {

class Scratch {
 public:
  // In TMPDIR by default.
  explicit Scratch(const fs::path& parent = {});
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const fs::path& path() const { return folder_.path(); }

 private:
  TempDir folder_;
  Guard janitor_;
};

}  // namespace kw
