// `kernelwheel cache stats|explain|prune|export|import|clear`
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/program.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "compile/cache/cache_report.h"
#include "compile/cache/transfer.h"
#include "matrix/prune.h"

namespace kw {
namespace {

template <typename Report>
int show(const Report& report, const Arguments& arguments) {
  print(Stream::out, arguments.has("--json") ? cc::to_json(report) : cc::to_text(report));
  return 0;
}

constexpr const char* default_age = "30d";

fs::path cache_dir_of(const Arguments& arguments) {
  const auto given = arguments.get("--cache-dir");
  return given ? absolute_path(*given) : default_cache_dir();
}

int stats(const Arguments& arguments) {
  const fs::path cache_dir = cache_dir_of(arguments);
  cc::CacheStats report =
      cc::cache_stats(cc::standalone_settings(cache_dir, Variables::inherited()));
  const DiskUse use = measure_disk_use(cache_dir, Host::own());
  for (std::size_t kind = 0; kind < use.sizes.size(); ++kind)
    report.disk.emplace_back(disk_kind_names.at(kind), use.sizes.at(kind));
  report.disk.emplace_back("total", use.total());
  return show(report, arguments);
}

int explain(const Arguments& arguments) {
  const std::string part = arguments.get("source").value_or("");
  return show(cc::latest_misses(cc::store_folder(cache_dir_of(arguments)), part), arguments);
}

int run_prune(const Arguments& arguments) {
  PruneRequest request{.cache_dir = cache_dir_of(arguments),
                       .host = Host::own(),
                       .dry_run = arguments.has("--dry-run")};
  if (const auto text = arguments.get("--max-size")) {
    request.max_size = parse_size(*text);
    if (!request.max_size)
      throw Error::usage(format("--max-size {} is not a size", *text), {}, "write it like 20GB");
  }
  if (arguments.has("--older-than") || !request.max_size) {
    const std::string text = arguments.get("--older-than").value_or(default_age);
    request.older_than = parse_duration(text);
    if (!request.older_than) {
      throw Error::usage(format("--older-than {} is not a length of time", text), {},
                         "write it with its unit, like 12h, 30d or 2w");
    }
  }
  const PruneResult result = prune(request);
  print(Stream::out, arguments.has("--json") ? prune_json(result, request.dry_run)
                                             : prune_text(result, request.dry_run));
  return 0;
}

int tell_moved(const char* verb, const cc::StoreContents& moved, const Arguments& arguments) {
  print(Stream::out,
        arguments.has("--json")
            ? dump_json({{"schema", 1}, {"entries", moved.entries}, {"bytes", moved.bytes}})
            : format("{} {} entries, {}\n", verb, moved.entries, format_size(moved.bytes)));
  return 0;
}

int run_export(const Arguments& arguments) {
  return tell_moved("exported",
                    cc::export_entries(cc::store_folder(cache_dir_of(arguments)),
                                       arguments.get("file").value_or(""), arguments.has("--all")),
                    arguments);
}

int run_import(const Arguments& arguments) {
  const std::vector<std::string> files = arguments.all("file");
  return tell_moved(
      "imported",
      cc::import_entries(cc::standalone_settings(cache_dir_of(arguments), Variables::inherited()),
                         {files.begin(), files.end()}),
      arguments);
}

int clear(const Arguments& arguments) {
  const fs::path store = cc::store_folder(cache_dir_of(arguments));
  const cc::StoreContents removed = cc::measure_store(store);
  cc::clear_store(store);
  print(Stream::out, format("removed {} from {}\n", format_size(removed.bytes), store));
  return 0;
}

}  // namespace

Command cache_command() {
  const Option json{.names = "--json", .help = "Print JSON"};
  const Option source{
      .names = "source", .value = "TEXT", .help = "Only the sources whose path holds this"};
  const Option folder{"--cache-dir", "DIR", "The cache folder, if builds are given one"};
  const std::vector<Option> limits = {
      {"--older-than", "AGE", "Remove what has gone unused for this long. Default: 30d"},
      {"--max-size", "SIZE", "Remove the least recently used until all of it fits this size"},
      {"--dry-run", "", "Only say what would be removed"},
      folder,
      json};
  return {.name = "cache",
          .help = "Inspect and carry the compile cache, and free the disk that builds take",
          .subcommands = {
              {"stats", "Show the hits, the misses and all the disk in use", {folder, json}, stats},
              {"explain",
               "Say why each source last had to be compiled",
               {source, folder, json},
               explain},
              {"prune",
               "Remove compiles, work folders, toolchains, layers and downloads, by age or size",
               limits, run_prune},
              {"export",
               "Write the compiles that the last build used or made into one file",
               {{"file", "FILE", "The file to write", false, true},
                {"--all", "", "Every compile in the cache"},
                folder,
                json},
               run_export},
              {"import",
               "Add the compiles of exported files to the cache",
               {{"file", "FILE", "Files of `cache export`", true, true}, folder, json},
               run_import},
              {"clear", "Remove every cached compile, and reset the counts", {folder}, clear},
          }};
}

}  // namespace kw
