// A cell's dependency image: a base image or a Dockerfile, then packages, then set-up commands.
//
// Each step is one layer, tagged with a digest of the step before it and of all its own inputs. A
// step runs only if neither the engine nor the cache folder holds that tag.
#pragma once

#include <functional>

#include "container/container_engine.h"
#include "model/plan/cell.h"

namespace kw {

struct BuilderRequest {
  const ContainerEngine& engine;
  const Cell& cell;
  // The builder's part of the cache folder.
  fs::path folder;
  // See Container.
  fs::path sessions;
  // Has the engine run a Dockerfile's steps although it has cached them.
  bool afresh = false;
  const Log& log;
  // Told of each slow thing before it is done.
  std::function<void(const std::string&)> say;
};

// Throws if the cell has no image to start from. Starts no program.
void require_base_image(const Cell& cell);
// Text that is the same for two cells of a run if they get the same image.
std::string describe_builder(const Cell& cell);

ContainerImage prepare_builder(const BuilderRequest& request);
// Removes every dependency image from the engine. Base images stay.
void remove_builders(const ContainerEngine& engine);

}  // namespace kw
