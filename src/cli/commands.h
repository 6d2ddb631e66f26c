// Every command of the program. Each is defined in the file of its name.
#pragma once

#include <vector>

#include "cli/command.h"

namespace kw {

std::vector<Command> all_commands();

}  // namespace kw
