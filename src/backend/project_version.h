// The version of what is built: the declared one, with +git<sha> where the project asks for that.
#pragma once

#include <optional>

#include "backend/job.h"

namespace kw {

// In an sdist, the sha is the one in its PKG-INFO.
Version project_version(const BackendJob& job, const Version& declared);

// What `__version__` or `VERSION` is set to, or else the whole text.
std::string version_in_file(std::string_view text);

// The files that git tracks in the project; nothing if it tracks no pyproject.toml there.
std::optional<std::vector<fs::path>> tracked_files(const BackendJob& job);

}  // namespace kw
