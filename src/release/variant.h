// Which variant a wheel is of: by its local label, or among those of a plan.
#pragma once

#include <string>
#include <vector>

#include "format/wheel/metadata_file.h"
#include "model/plan/cell.h"
#include "release/released_wheel.h"

namespace kw {

// A label has parts that name the source, and change with each release, and parts that do not.
struct LabelParts {
  // "cu130torch2.11" of "git1a2b3c4.cu130torch2.11"; "default" if nothing is left.
  std::string variant;
  // "git1a2b3c4".
  std::string revision;
};

LabelParts split_label(const Version& version);

// Those that hold without an extra.
std::vector<Requirement> torch_requirements_of(const MetadataFile& metadata);

// The one minor version of torch that the requirements allow, if it is only one.
std::optional<Version> pinned_torch(const std::vector<Requirement>& requirements);

// Whether it can be a folder of the index.
bool is_variant_name(const std::string& name);

// A cell of the one variant that the wheel's label fits; nullptr if none does, or several do.
const Cell* cell_of_same_variant(const ReleasedWheel& wheel, const std::vector<Cell>& cells);

}  // namespace kw
