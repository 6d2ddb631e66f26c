// Dependency images in the cache folder, so that they outlive the engine's own storage.
//
// Format 1 is the folder `layers-1`:
//
//   images/KEY/archive/  what the engine's `save` wrote, unpacked; its large files link to blobs
//   images/KEY/tags      the tags in the archive, one a line; its time is that of the last use
//   blobs/SHA256         one copy of each layer, however many images hold it
//
// An image's folder appears whole, by a rename. The caller holds a lock on the store.
#pragma once

#include <string>
#include <vector>

#include "container/container_engine.h"

namespace kw {

class LayerStore {
 public:
  LayerStore(const ContainerEngine& engine, const fs::path& builder_folder);

  // The engine's image with this tag, loaded from the store if it has none.
  std::optional<ContainerImage> find(const std::string& tag, const Log& log) const;
  // Stores the image with those below it, unless it is there. A failure is only a warning.
  void keep(const ContainerImage& image, const std::vector<std::string>& tags,
            const Log& log) const;

 private:
  void load(const fs::path& folder, const Log& log) const;
  void save(const fs::path& folder, const std::vector<std::string>& tags, const Log& log) const;
  void drop_unused() const;

  const ContainerEngine& engine_;
  fs::path folder_;
};

// The images' folders.
std::vector<fs::path> stored_images(const fs::path& builder_folder);
// With the layers that no other image has.
void remove_stored_image(const fs::path& builder_folder, const fs::path& image);

}  // namespace kw
