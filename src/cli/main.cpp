// The entry point, and the one place where an error that ends the program is printed.
#include <csignal>
#include <exception>

#include "base/error.h"
#include "base/terminal.h"
#include "cli/commands.h"
#include "cli/parser.h"

namespace {

int report(const kw::Error& error) {
  kw::print(kw::Stream::err, error.render(kw::uses_colour(kw::Stream::err)));
  return error.exit_code();
}

}  // namespace

int main(int argc, char** argv) {
  // A parent may have left it ignored, which would hide our children's exit codes.
  std::signal(SIGCHLD, SIG_DFL);
  try {
    return kw::run_command_line(kw::all_commands(), {argv + 1, argv + argc});
  } catch (const kw::Error& error) {
    return report(error);
  } catch (const std::exception& error) {
    return report(kw::Error("kernelwheel could not go on", error.what()));
  }
}
