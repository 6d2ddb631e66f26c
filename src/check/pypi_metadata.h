// What PyPI, or twine before it, refuses in a wheel's METADATA. The sources are packaging.metadata
// and warehouse/forklift/metadata.py.
#pragma once

#include <string>
#include <vector>

#include "format/wheel/metadata_file.h"

namespace kw {

// Each is a clause, such as "its summary is over 512 characters".
std::vector<std::string> pypi_metadata_objections(const MetadataFile& metadata);

}  // namespace kw
