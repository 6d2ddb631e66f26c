// An extension's sources, headers and include folders. Paths are relative to the project.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "backend/include_search.h"
#include "base/file.h"
#include "model/config/extension.h"

namespace kw {

enum class SourceLanguage { c, cxx, cuda, other_device };
// Nothing for a file that is not compiled.
std::optional<SourceLanguage> source_language(const fs::path& file);
bool is_header_file(const fs::path& file);
bool is_device_source(const fs::path& file);
// In another vendor's language than CUDA, or named *_hip.*, and so never translated.
bool is_vendor_specific(const fs::path& file);

struct FoundSources {
  // For every vendor, without hipify's output.
  std::vector<fs::path> sources;
  // Those that the config names by a relative path, then each folder that holds headers.
  std::vector<fs::path> include_dirs;
  // The first part of that list.
  std::vector<fs::path> named_dirs;
  // The sources, the headers below their folders, and all of the project that these may include.
  std::set<fs::path> files;
  std::vector<std::string> unmatched_excludes;
  // Over `include_dirs`. It has read `files`.
  std::optional<IncludeSearch> search;
};

// Throws if an item of `sources` matches nothing.
FoundSources find_sources(const fs::path& project, const Extension& extension,
                          const ExtensionOptions& options);

// Only its `sources`, which is quicker.
std::vector<fs::path> list_sources(const fs::path& project, const Extension& extension,
                                   const ExtensionOptions& options);

// Those that the vendor compiles. Its own version of a file takes the place of the CUDA one.
std::vector<fs::path> sources_for(const std::vector<fs::path>& sources, Vendor vendor);

}  // namespace kw
