#include "matrix/prune.h"

#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"

namespace kw {
namespace {

// Returns the size that should be left.
std::uint64_t remove_due(const PruneRequest& request, DiskUse use, std::set<std::string>& tried,
                         PruneResult& result) {
  const std::int64_t now = std::time(nullptr);
  std::uint64_t size = use.total();
  std::ranges::sort(use.pieces, {}, [](const DiskPiece& piece) {
    return std::pair(!piece.is_orphan, piece.last_use);
  });
  for (DiskPiece& piece : use.pieces) {
    const bool is_old =
        request.older_than && static_cast<double>(now - piece.last_use) >= *request.older_than;
    const bool is_due = piece.is_orphan || is_old || (request.max_size && size > *request.max_size);
    if (!is_due || !tried.insert(piece.name).second) continue;
    try {
      if (!request.dry_run) piece.remove();
      size -= piece.size;
      result.removed.push_back(std::move(piece));
    } catch (const Error& error) {
      result.kept.emplace_back(piece.name, error.summary());
    } catch (const fs::filesystem_error& error) {
      result.kept.emplace_back(piece.name, error.code().message());
    }
  }
  return size;
}

const char* name_of(DiskKind kind) {
  return disk_kind_names.at(static_cast<std::size_t>(kind));
}

}  // namespace

PruneResult prune(const PruneRequest& request) {
  DiskUse use = measure_disk_use(request.cache_dir, request.host);
  PruneResult result{.size_before = use.total()};
  // A file stays while another piece has a name for it, so one round may free too little.
  for (std::set<std::string> tried;;) {
    const std::size_t before = result.removed.size();
    result.size_after = remove_due(request, std::move(use), tried, result);
    if (request.dry_run || result.removed.size() == before) return result;
    use = measure_disk_use(request.cache_dir, request.host);
  }
}

std::string prune_text(const PruneResult& result, bool dry_run) {
  const char* verb = dry_run ? "would remove" : "removed";
  std::string text;
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  for (const DiskPiece& piece : result.removed) {
    if (piece.kind == DiskKind::compiles) {
      ++entries;
      bytes += piece.size;
    } else {
      text += format("{} {} of {}: {}\n", verb, format_size(piece.size), name_of(piece.kind),
                     piece.name);
    }
  }
  if (entries > 0)
    text += format("{} {} of compiles: {} entries\n", verb, format_size(bytes), entries);
  for (const auto& [name, reason] : result.kept) text += format("kept {}: {}\n", name, reason);
  const std::uint64_t freed = result.size_before - std::min(result.size_before, result.size_after);
  return text + format("{} {}; {} left\n", dry_run ? "would free" : "freed", format_size(freed),
                       format_size(result.size_after));
}

std::string prune_json(const PruneResult& result, bool dry_run) {
  using Json = nlohmann::ordered_json;
  Json removed = Json::array();
  for (const DiskPiece& piece : result.removed) {
    removed.push_back({{"kind", replace_all(name_of(piece.kind), " ", "_")},
                       {"name", piece.name},
                       {"size", piece.size}});
  }
  Json kept = Json::array();
  for (const auto& [name, reason] : result.kept)
    kept.push_back({{"name", name}, {"reason", reason}});
  return dump_json({{"schema", 1},
                    {"dry_run", dry_run},
                    {"size_before", result.size_before},
                    {"size_after", result.size_after},
                    {"removed", removed},
                    {"kept", kept}});
}

}  // namespace kw
