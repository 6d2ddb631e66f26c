// Writes a new wheel or sdist. The same members give the same bytes.
#pragma once

#include <map>
#include <string>

#include "base/file.h"
#include "base/variables.h"

namespace kw {

struct ArchiveMember {
  // Empty where `text` is the contents.
  fs::path file;
  std::string text;
};
// By their names in the archive.
using ArchiveMembers = std::map<std::string, ArchiveMember>;

// Adds the RECORD, in the folder `dist_info`.
void write_new_wheel(const fs::path& path, const ArchiveMembers& members,
                     const std::string& dist_info, std::uint64_t time);
// A .tar.gz in the pax format, with all below the folder `top`.
void write_sdist(const fs::path& path, const ArchiveMembers& members, const std::string& top,
                 std::uint64_t time);

// SOURCE_DATE_EPOCH, or the earliest time that ZIP can express everywhere.
std::uint64_t archive_time(const Variables& variables);

}  // namespace kw
