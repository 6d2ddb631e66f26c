#include "cli/commands.h"

namespace kw {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  return commands;
}

}  // namespace kw
