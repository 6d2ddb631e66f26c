#include "cli/commands.h"

namespace kw {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  commands.push_back(build_command());
  commands.push_back(plan_command());
  commands.push_back(test_command());
  commands.push_back(repair_command());
  commands.push_back(show_command());
  commands.push_back(retag_command());
  commands.push_back(merge_command());
  commands.push_back(slim_command());
  commands.push_back(cc_command());
  commands.push_back(backend_command());
  commands.push_back(cache_command());
  commands.push_back(check_command());
  commands.push_back(doctor_command());
  commands.push_back(release_command());
  commands.push_back(index_command());
  commands.push_back(select_command());
  commands.push_back(init_command());
  commands.push_back(schema_command());
  commands.push_back(completions_command());
  commands.push_back(reference_command());
  return commands;
}

std::vector<Command> public_commands() {
  std::vector<Command> commands = all_commands();
  std::erase_if(commands, [](const Command& command) { return command.hidden; });
  return commands;
}

}  // namespace kw
