// The cells of a run that are built in containers: their engines, and the images that they share.
#pragma once

#include <map>
#include <mutex>
#include <variant>

#include "container/container_engine.h"
#include "matrix/cell/cell_build.h"

namespace kw {

class ContainerCells {
 public:
  // Throws if a cell has no engine, no image to start from, or nothing at one of its mounts.
  ContainerCells(std::vector<Cell> cells, const fs::path& project);

  const std::vector<Cell>& cells() const { return cells_; }

  // Resets the builder if that is asked for, and keeps other runs from doing so from then on.
  void begin(const Run& run);
  // Any thread may call it. A failure is part of the result; it is not thrown.
  CellResult build(const Run& run, const Cell& cell);

 private:
  const ContainerEngine& engine_of(const Cell& cell) const;
  void reset(const Run& run) const;
  ContainerImage image_for(const Run& run, const Cell& cell, const Log& log);

  std::vector<Cell> cells_;
  // By what the setting says.
  std::map<std::string, ContainerEngine> engines_;
  std::optional<FileLock> in_use_;
  std::mutex mutex_;
  std::map<std::string, std::variant<ContainerImage, Error>> images_;
};

}  // namespace kw
