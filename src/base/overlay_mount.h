// A folder that shows another's files, and keeps what is written to it apart: Linux's overlayfs.
#pragma once

#include "base/file.h"

namespace kw {

// Only this thread sees it, and what it starts from now on. It goes when they do, even if killed.
class OverlayMount {
 public:
  // What is written goes below `changes`. Makes that and `place`. Where `is_exact`, it throws
  // unless folders of `original` can be renamed, as in a copy; that takes root.
  OverlayMount(const fs::path& original, const fs::path& changes, fs::path place, bool is_exact);
  OverlayMount(const OverlayMount&) = delete;
  OverlayMount& operator=(const OverlayMount&) = delete;
  ~OverlayMount();

 private:
  fs::path place_;
};

// Lets a user other than root mount. It keeps its ids, but all other users become `nobody` to it,
// and sudo stops working. The process must have only one thread.
void enter_user_namespace();

}  // namespace kw
