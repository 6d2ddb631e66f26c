// One call of a compiler, with all that the launcher knows of it before anything runs.
#pragma once

#include <algorithm>
#include <functional>
#include <string>

#include "base/variables.h"
#include "compile/drivers/compiler.h"
#include "compile/drivers/driver.h"
#include "compile/request/path_view.h"
#include "compile/request/settings.h"

namespace kw::cc {

// Ends a compile once this shard's architectures of it are stored.
struct LeftToOtherShards : std::exception {};

struct Request {
  LauncherSettings settings;
  Compiler compiler;
  Invocation invocation;
  // As the compiler is to get them.
  Variables variables;
  fs::path cwd;
  PathView view;
  // Set where shards divide its architectures: whether one, such as 90, is this shard's.
  std::function<bool(std::uint64_t)> owns_arch;
  // What this file took in an earlier build, where a shard is told; else 0.
  std::uint64_t earlier_milliseconds = 0;

  const Driver& driver() const { return *compiler.driver; }
  const std::string& source() const { return invocation.sources.at(0); }
  std::string search_path() const { return variables.get("PATH").value_or("/usr/bin:/bin"); }
  // `folder` is a stable one.
  bool names_path_in(std::string_view folder) const {
    return std::ranges::any_of(invocation.words, [&](const Word& word) {
      return word.has_path() && starts_with_folder(view.stable(word.path()), folder);
    });
  }
  std::string stable_source_path() const { return view.stable((cwd / source()).native()); }
};

}  // namespace kw::cc
