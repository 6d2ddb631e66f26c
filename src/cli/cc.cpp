// `kernelwheel cc COMPILER ARGS...`
#include "cli/commands.h"
#include "compile/launcher.h"

namespace kw {

Command cc_command() {
  return {.name = "cc",
          .help = "Run a compiler through the compile cache",
          .options = {{.names = "command",
                       .value = "COMPILER ARGS",
                       .help = "nvcc, gcc or clang, and its arguments",
                       .repeats = true,
                       .required = true}},
          .run =
              [](const Arguments& arguments) {
                return cc::launch(arguments.all("command"), Variables::inherited());
              },
          .verbatim = true};
}

}  // namespace kw
