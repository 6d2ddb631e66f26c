// kernelwheel index
#include "base/json.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/index_flags.h"
#include "model/finding_json.h"

namespace kw {

namespace {

int run_index(const Arguments& arguments) {
  const UpkeepReport report =
      keep_up_index(arguments.get("index").value_or(""), read_upkeep(arguments));
  if (arguments.has("--json")) {
    print(Stream::out, dump_json({{"schema", 1},
                                  {"yanked", report.yanked},
                                  {"unyanked", report.unyanked},
                                  {"removed", report.removed},
                                  {"findings", findings_as_json(report.findings)}}));
    return 0;
  }
  for (const Finding& finding : report.findings)
    print(Stream::err, finding.render(uses_colour(Stream::err)));
  print(Stream::out, format("Wheels yanked: {}, restored: {}, removed: {}\n", report.yanked,
                            report.unyanked, report.removed));
  return 0;
}

}  // namespace

Command index_command() {
  return {
      .name = "index",
      .help =
          "Yank a release of an index, remove old nightlies, and find links whose files are gone",
      .options = {{"index", "INDEX_DIR", "The folder that `release --index` wrote", false, true},
                  {"--yank", "VERSION",
                   "Installers take it only where it is pinned: 1.2.0, or demo==1.2.0", true},
                  {"--reason", "TEXT", "Why it is yanked, which installers show"},
                  {"--unyank", "VERSION", "Offer it again", true},
                  nightlies_option(),
                  {"--ask-hosts", "",
                   "Also ask the hosts of --base-url whether each file is there"},
                  {"--json", "", "Print the result as JSON"}},
      .run = run_index};
}

}  // namespace kw
