// Every command of the program. Each is defined in the file of its name.
#pragma once

#include <vector>

#include "cli/command.h"

namespace kw {

Command build_command();
Command plan_command();
Command test_command();
Command repair_command();
Command show_command();
Command retag_command();
Command merge_command();
Command slim_command();
Command cache_command();
Command cc_command();
Command backend_command();
Command check_command();
Command doctor_command();
Command release_command();
Command index_command();
Command select_command();
Command init_command();
Command schema_command();
Command completions_command();
Command reference_command();

std::vector<Command> all_commands();
// Less those that only programs call.
std::vector<Command> public_commands();

}  // namespace kw
