// Files built into the binary: the tables in data/, and the Python scripts in src/.
#pragma once

#include <string_view>
#include <vector>

namespace kw {

struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

// Defined by cmake/embed.cmake.
std::vector<EmbeddedFile> embedded_files();

// By its path in the repository, such as "data/torch.toml".
std::string_view embedded_file(std::string_view name);

}  // namespace kw
