#include "toolchain/python/downloads.h"

#include <fcntl.h>

#include <algorithm>

#include "base/disk.h"
#include "base/log.h"
#include "base/sha256.h"
#include "base/text.h"
#include "model/python/requirement.h"
#include "toolchain/python/uv.h"

namespace kw {
namespace {

constexpr const char* ledgers_name = "downloads-1";

// uv unpacks each wheel into a folder of `archive-v0`, by a rename.
std::set<fs::path> unpacked_wheels(const fs::path& uv_cache) {
  std::set<fs::path> folders;
  for (const fs::path& bucket : list_folder(uv_cache)) {
    if (!bucket.filename().native().starts_with("archive-v")) continue;
    for (const fs::path& folder : list_folder(bucket)) folders.insert(folder);
  }
  return folders;
}

// Empty if it is no wheel.
std::string package_in(const fs::path& folder) {
  for (const fs::path& entry : list_folder(folder)) {
    if (entry.extension() == ".dist-info")
      return canonical_package_name(split(entry.filename().native(), '-')[0]);
  }
  return {};
}

}  // namespace

DownloadWatch::DownloadWatch(const fs::path& cache_dir, const fs::path& uv, const Host& host) {
  // The containers' cache is all ours, and is counted whole.
  if (host.get("KERNELWHEEL_CONTAINER_IMAGE")) return;
  const ProcessResult answer =
      host.run({.argv = {uv, "cache", "dir", "--color=never"}, .timeout = 60});
  if (!answer.ok() || trim(answer.out).empty()) return;
  uv_cache_ = absolute_path(trim(answer.out));
  ledger_ = cache_dir / ledgers_name / sha256(uv_cache_.native()).hex().substr(0, 12);
  before_ = unpacked_wheels(uv_cache_);
}

DownloadWatch::~DownloadWatch() {
  if (ledger_.empty()) return;
  try {
    for (const fs::path& folder : unpacked_wheels(uv_cache_)) {
      const std::string package = before_.contains(folder) ? "" : package_in(folder);
      if (package.empty()) continue;
      if (!is_file(ledger_ / "folder")) write_file(ledger_ / "folder", uv_cache_.native());
      make_folders(ledger_ / "packages");
      File::open(ledger_ / "packages" / package, O_WRONLY | O_CREAT | O_APPEND)
          .write(format("{}\n", folder.lexically_relative(uv_cache_)));
    }
  } catch (const std::exception&) {
    return;  // Our cache is full or read-only, which the compiles report.
  }
}

void mark_downloads_as_used(const fs::path& cache_dir, const std::vector<std::string>& packages) {
  for (const fs::path& ledger : list_folder(cache_dir / ledgers_name)) {
    for (const std::string& package : packages) mark_as_used(ledger / "packages" / package);
  }
}

std::vector<Download> list_downloads(const fs::path& cache_dir) {
  std::vector<Download> downloads;
  for (const fs::path& ledger : list_folder(cache_dir / ledgers_name)) {
    const fs::path uv_cache = try_read_file(ledger / "folder").value_or("");
    if (!uv_cache.is_absolute()) continue;
    for (const fs::path& entry : list_folder(ledger / "packages")) {
      Download& download = downloads.emplace_back(Download{entry.filename(), uv_cache, {}, entry});
      for (const std::string& line : split_lines(try_read_file(entry).value_or(""))) {
        if (package_in(uv_cache / line) == download.package)
          download.folders.push_back(uv_cache / line);
      }
    }
  }
  return downloads;
}

void remove_download(const Download& download, Host host) {
  if (!download.folders.empty()) {
    for (const fs::path& folder : unpacked_wheels(download.uv_cache)) {
      if (package_in(folder) == download.package &&
          std::ranges::count(download.folders, folder) == 0) {
        throw Error(format(
            "uv's cache has a version of it from another program; `uv cache clean {}` removes all",
            download.package));
      }
    }
    // uv waits for as long as another uv uses the cache.
    host.set("UV_LOCK_TIMEOUT", "5");
    host.unset("UV_NO_CACHE");
    const ProcessResult result =
        host.run({.argv = {find_uv(host), "cache", "clean", "--no-config", "--cache-dir",
                           download.uv_cache, "--", download.package},
                  .timeout = 600});
    if (!result.ok()) throw Error("uv failed", last_words(result.err));
    // It leaves those that nothing in its cache leads to any more.
    for (const fs::path& folder : download.folders) remove_tree(folder);
  }
  remove_tree(download.entry);
}

}  // namespace kw
