// Tells how a cell's compiles are going, while its backend runs.
#pragma once

#include <functional>
#include <thread>

#include "matrix/report/progress.h"

namespace kw {

// Passes on the launchers' remarks as they come, and gives a pulse every half minute.
class CompileWatch {
 public:
  // `folder` is the cell's for the launcher.
  CompileWatch(Progress& progress, const std::string& cell, const fs::path& folder);

 private:
  std::jthread thread_;
};

}  // namespace kw
