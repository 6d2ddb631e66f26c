// kernelwheel merge
#include "release/merge/merge.h"

#include "base/terminal.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/merge_flags.h"
#include "cli/repair_flags.h"
#include "matrix/record/build_record.h"

namespace kw {

namespace {

int run_merge(const Arguments& arguments) {
  const WriteOptions output = read_output_options(arguments);
  const MergeReport report =
      merge_wheels({output.inputs, read_build_summary, read_merge_options(arguments), output});
  print(Stream::out, arguments.has("--json") ? report.json() : report.text());
  return 0;
}

}  // namespace

Command merge_command() {
  Command command{.name = "merge",
                  .help = "Make one wheel of those for several Pythons and torch versions",
                  .options = merge_options(),
                  .run = run_merge};
  add_output_options(command);
  add_wheel_options(command);
  return command;
}

}  // namespace kw
