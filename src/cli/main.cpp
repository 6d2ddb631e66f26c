// The entry point, and the one place where an error that ends the program is printed.
#include <csignal>
#include <cstdlib>
#include <exception>

#include "base/error.h"
#include "base/terminal.h"
#include "base/user_tables.h"
#include "cli/commands.h"
#include "cli/parser.h"
#include "model/tables.h"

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
    if (const auto tables = kw::user_tables_file(); !tables.empty()) {
      // Builds run in other folders.
      setenv(kw::tables_variable, tables.c_str(), 1);
      kw::require_sound_user_tables();
    }
    return kw::run_command_line(kw::all_commands(), {argv + 1, argv + argc});
  } catch (const kw::Error& error) {
    return report(error);
  } catch (const std::exception& error) {
    return report(kw::Error("kernelwheel could not go on", error.what()));
  }
}
