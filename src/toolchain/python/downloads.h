// What kernelwheel has put into uv's cache, which other programs use too.
//
// Format 1 is the folder `downloads-1`, in our cache folder:
//
//   KEY/folder         the path of one cache of uv's; KEY is a digest of it
//   KEY/packages/NAME  a line for each version of that package which appeared there while we ran
//                      uv: its unpacked folder, relative to that cache. The file's time is that of
//                      the package's last use
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/host.h"

namespace kw {

// Notes what appears in uv's cache for as long as it lives. It never fails a build.
class DownloadWatch {
 public:
  // `cache_dir` is ours.
  DownloadWatch(const fs::path& cache_dir, const fs::path& uv, const Host& host);
  DownloadWatch(const DownloadWatch&) = delete;
  DownloadWatch& operator=(const DownloadWatch&) = delete;
  ~DownloadWatch();

 private:
  fs::path uv_cache_;
  fs::path ledger_;
  std::set<fs::path> before_;
};

void mark_downloads_as_used(const fs::path& cache_dir, const std::vector<std::string>& packages);

struct Download {
  std::string package;
  fs::path uv_cache;
  // Those that are still there.
  std::vector<fs::path> folders;
  // Our file about it.
  fs::path entry;
};

std::vector<Download> list_downloads(const fs::path& cache_dir);
// By `uv cache clean`, which takes all versions of a package. So it throws if one is not ours.
void remove_download(const Download& download, Host host);

}  // namespace kw
