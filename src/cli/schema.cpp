// kernelwheel schema
#include "base/terminal.h"
#include "cli/commands.h"
#include "model/config/config_schema.h"

namespace kw {

Command schema_command() {
  return {.name = "schema",
          .help = "Print the config's JSON Schema, for editors",
          .run = [](const Arguments&) {
            print(Stream::out, config_schema());
            return 0;
          }};
}

}  // namespace kw
