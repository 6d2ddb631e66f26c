#include "compile/cache/cache_report.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/json.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"

namespace kw::cc {
namespace {

using Json = nlohmann::ordered_json;

}  // namespace

CacheStats cache_stats(const LauncherSettings& settings) {
  Counters counters = read_counters(settings.store);
  CacheStats stats{.folder = settings.store,
                   .contents = measure_store(settings.store),
                   .limit = settings.cache_limit,
                   .hits = counters[counter::hits],
                   .misses = counters[counter::misses],
                   .step_hits = counters[counter::step_hits],
                   .failures = counters[counter::failures],
                   .faults = counters[counter::faults]};
  for (const auto& [name, count] : counters) {
    std::string_view reason = name;
    if (!consume(reason, counter::uncached)) continue;
    stats.uncached += count;
    stats.uncached_reasons.emplace(reason, count);
  }
  return stats;
}

std::vector<Miss> latest_misses(const fs::path& store, const std::string& part) {
  std::vector<Miss> misses = read_misses(store);
  std::set<std::string> seen;
  std::vector<Miss> latest;
  for (; !misses.empty(); misses.pop_back()) {
    const Miss& miss = misses.back();
    if (contains(miss.source, part) && seen.insert(miss.source).second) latest.push_back(miss);
  }
  std::ranges::reverse(latest);
  return latest;
}

std::string to_text(const CacheStats& stats) {
  std::string text = format_table({
      {"folder", stats.folder},
      {"size", format("{} of {}", format_size(stats.contents.bytes), format_size(stats.limit))},
      {"entries", std::to_string(stats.contents.entries)},
      {"hits", std::to_string(stats.hits)},
      {"misses", std::to_string(stats.misses)},
      {"step hits", std::to_string(stats.step_hits)},
      {"failures", std::to_string(stats.failures)},
      {"faults", std::to_string(stats.faults)},
      {"uncached", std::to_string(stats.uncached)},
  });
  for (const auto& [reason, count] : stats.uncached_reasons) {
    text += format("  {:>5}  {}\n", count, reason);
  }
  std::vector<std::vector<std::string>> rows;
  rows.reserve(stats.disk.size());
  for (const auto& [kind, size] : stats.disk) rows.push_back({"  " + kind, format_size(size)});
  return text + "disk\n" + format_table(rows);
}

std::string to_json(const CacheStats& stats) {
  Json disk = Json::object();
  for (const auto& [kind, size] : stats.disk) disk[replace_all(kind, " ", "_")] = size;
  return dump_json({{"schema", 1},
                    {"folder", stats.folder.native()},
                    {"size", stats.contents.bytes},
                    {"limit", stats.limit},
                    {"entries", stats.contents.entries},
                    {"hits", stats.hits},
                    {"misses", stats.misses},
                    {"step_hits", stats.step_hits},
                    {"failures", stats.failures},
                    {"faults", stats.faults},
                    {"uncached", stats.uncached},
                    {"uncached_reasons", stats.uncached_reasons},
                    {"disk", disk}});
}

std::string to_text(const std::vector<Miss>& misses) {
  std::string text;
  for (const Miss& miss : misses) text += format("{}: {}\n", miss.source, miss.reason);
  return misses.empty() ? "no miss is on record\n" : text;
}

std::string to_json(const std::vector<Miss>& misses) {
  Json list = Json::array();
  for (const Miss& miss : misses) {
    list.push_back({{"source", miss.source}, {"reason", miss.reason}, {"time", miss.time}});
  }
  return dump_json({{"schema", 1}, {"misses", list}});
}

}  // namespace kw::cc
