// What an executor is to build, with everything decided. A job gets it whole, and plans nothing.
#pragma once

#include <ctime>

#include "matrix/source/snapshot.h"

namespace kw {

struct Order {
  // What it takes to call the project's backend.
  Project project;
  Config config;
  std::vector<Cell> cells;
  // Also build the cells that are up to date.
  bool force = false;
  // What the relative paths of container-mounts start from.
  fs::path mounts_base;
  Snapshot source;
  // When the time limit is reached, in seconds since 1970; 0 for never.
  std::int64_t deadline = 0;

  bool is_out_of_time(std::int64_t grace = 0) const {
    return deadline != 0 && std::time(nullptr) >= deadline + grace;
  }

  const Settings& settings() const { return config.settings(); }
  const Host& host() const { return *settings().host; }

  // The same order with these settings on top, and without the entries that `drops` names by their
  // key or their origin.
  Order changed(const std::vector<Value>& values, const std::vector<std::string>& drops = {}) const;

  // Settings may be secret, so an order travels in variables, which neither Slurm nor a container
  // engine shows to anybody. take_from() removes them again.
  void add_to(Variables& variables) const;
  static Order take_from(Host host);
};

}  // namespace kw
