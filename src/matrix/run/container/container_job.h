// Builds one cell by running this same program in its container, and follows it from outside.
//
// Every folder is mounted at its own path, so paths in logs and results hold on both sides.
#pragma once

#include "container/container_engine.h"
#include "matrix/run/executor.h"

namespace kw {

struct ContainerFolders {
  explicit ContainerFolders(const Run& run);

  // Layers, and programs for images.
  fs::path builder;
  fs::path sessions;
  // Apart from this machine's own, as what is built in them suits only their image.
  fs::path work;
  fs::path project_work;
  fs::path downloads;
};

struct ContainerTask {
  const Run& run;
  const Cell& cell;
  const ContainerEngine& engine;
  ContainerImage image;
  const Log& log;
  Progress& progress;
};

// Throws if the job inside gave no result.
std::vector<CellResult> run_container_job(const ContainerTask& task);

}  // namespace kw
