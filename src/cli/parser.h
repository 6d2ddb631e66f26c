// Reads the command line with CLI11, and runs the command that it names.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace kw {

// `words` are the arguments after the program's name. Returns the exit code.
int run_command_line(const std::vector<Command>& commands, std::vector<std::string> words);

}  // namespace kw
