// A project's [project] table, as the files that describe a wheel or an sdist (PEP 621 and 639).
#pragma once

#include <string>
#include <vector>

#include "backend/job.h"
#include "format/wheel/metadata_file.h"

namespace kw {

struct ProjectMetadata {
  // As file names spell it: "my_pkg".
  std::string distribution;
  Version version;
  // METADATA or PKG-INFO.
  MetadataFile core;
  // Empty if there are none.
  std::string entry_points;
  // Relative to the project.
  std::vector<fs::path> licence_files;
  // Every file that it was read from.
  std::vector<fs::path> inputs;
  // Whether the build adds the packages that it was compiled against.
  bool has_dynamic_dependencies = false;

  std::string stem() const;
  void add_dependencies(const std::vector<std::string>& requirements);
};

ProjectMetadata read_metadata(const BackendJob& job);

}  // namespace kw
