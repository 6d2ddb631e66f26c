// `kernelwheel cache stats|explain|clear`
#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "compile/cache_report.h"

namespace kw {
namespace {

template <typename Report>
int show(const Report& report, const Arguments& arguments) {
  print(Stream::out, arguments.has("--json") ? cc::to_json(report) : cc::to_text(report));
  return 0;
}

int stats(const Arguments& arguments) {
  return show(cc::cache_stats(cc::standalone_settings()), arguments);
}

int explain(const Arguments& arguments) {
  const std::string part = arguments.get("source").value_or("");
  return show(cc::latest_misses(cc::standalone_settings().store, part), arguments);
}

int clear(const Arguments& /*arguments*/) {
  const fs::path store = cc::standalone_settings().store;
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
  return {.name = "cache",
          .help = "Inspect or clear the compile cache",
          .subcommands = {
              {"stats", "Show its size, hits and misses", {json}, stats},
              {"explain", "Say why each source last had to be compiled", {source, json}, explain},
              {"clear", "Remove every cached compile, and reset the counts", {}, clear},
          }};
}

}  // namespace kw
