// What an executor is to build, with everything decided. A job gets it whole, and plans nothing.
#pragma once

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
