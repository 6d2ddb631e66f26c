#include "matrix/source/sdist.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/disk.h"
#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"

namespace kw {
namespace {

constexpr std::uint64_t most_members = 500'000;
// Source packs about fivefold. The limit grows with the archive, so that a small one that would
// fill the disk is found out after little work.
constexpr std::uint64_t most_growth = 100;
constexpr std::uint64_t smallest_size_limit = 1'000'000'000;
constexpr std::uint64_t largest_size_limit = 10'000'000'000;

// tar lists a member before it reads past its bytes, and is stopped at the first that is too many.
void require_within_limits(const fs::path& sdist) {
  const std::uint64_t limit =
      std::clamp(most_growth * fs::file_size(sdist), smallest_size_limit, largest_size_limit);
  std::uint64_t members = 0;
  std::uint64_t room = limit;
  const auto count = [&](std::string_view line) {
    // The mode, the owner, then the size.
    const std::vector<std::string> fields = split_any(line.substr(0, 100), " ");
    const std::uint64_t size = fields.size() > 2 ? parse_number(fields[2]).value_or(0) : 0;
    if (++members > most_members || size > room) {
      throw Error(format("the sdist {} is too large", sdist),
                  size > room ? format("it unpacks to more than {}, the limit for its size",
                                       format_size(limit))
                              : format("it has more than {} members, the limit", most_members),
                  "if you trust it, unpack it yourself and name its folder");
    }
    room -= size;
  };
  std::string waiting;
  const auto on_output = [&](std::string_view bytes) {
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;) {
      count(std::exchange(waiting, {}).append(bytes.substr(0, end)));
      bytes.remove_prefix(end + 1);
    }
    waiting += bytes;
  };
  run_process({.argv = {"tar", "--list", "--verbose", "--numeric-owner", "--quoting-style=escape",
                        "--force-local", "--file", sdist},
               .on_output = on_output,
               .own_session = true});
}

}  // namespace

// tar refuses members that would land outside `folder`.
fs::path unpack_sdist(const fs::path& sdist, const fs::path& folder) {
  require_within_limits(sdist);
  const ProcessResult result =
      run_process({.argv = {"tar", "--extract", "--no-same-owner", "--no-same-permissions",
                            "--force-local", "--file", sdist},
                   .cwd = folder});
  // Of a full disk, tar may say only that it wrote too few bytes.
  if (!result.ok() && is_disk_full(folder))
    throw Error::system(format("cannot unpack {} into {}", sdist, folder.parent_path()), ENOSPC);
  const std::vector<fs::path> entries = list_folder(folder);
  if (!result.ok() || entries.size() != 1 || !fs::is_directory(fs::symlink_status(entries[0]))) {
    throw Error(format("{} is not a readable sdist", sdist),
                result.ok() ? "it does not hold exactly one top-level folder"
                            : split(trim(result.err), '\n')[0],
                "name a .tar.gz sdist, or the project's folder");
  }
  return entries[0];
}

}  // namespace kw
