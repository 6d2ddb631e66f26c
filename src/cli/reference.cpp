// kernelwheel reference: docs/reference.md, from the tables of commands and keys.
#include <array>

#include "base/terminal.h"
#include "base/text.h"
#include "cli/commands.h"
#include "model/config/settings.h"

namespace kw {
namespace {

std::string table_cell(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "|", "\\|"), "<", "&lt;"), "*", "\\*");
}

std::string describe_command(const Command& command, const std::string& path) {
  std::string text = format("\n## {}\n\n{}.\n", path, command.help);
  if (!command.options.empty()) text += "\n| Argument | Meaning |\n|---|---|\n";
  for (const Option& option : command.options) {
    const std::string usage = option.names.starts_with('-')
                                  ? replace_all(option.names, ",", ", ") + " " + option.value
                                  : option.value + (option.repeats ? "..." : "");
    text +=
        format("| `{}` | {} |\n", replace_all(trim(usage), "|", "\\|"), table_cell(option.help));
  }
  for (const Command& subcommand : command.subcommands)
    text += describe_command(subcommand, path + " " + subcommand.name);
  return text;
}

std::string describe_keys() {
  // In the order of Key::Scope and Key::Type.
  constexpr std::array scopes = {"axis", "cell", "run"};
  constexpr std::array types = {"switch, on", "switch, off", "text",  "folder",
                                "list",       "list",        "table", "table"};
  std::string text =
      "\n## Config keys\n\nAn axis spans the matrix. An override can set the keys of a cell.\n\n"
      "| Key | Of | Type | Meaning |\n|---|---|---|---|\n";
  for (const Key& key : all_keys()) {
    text += format("| `{}` | {} | {} | {} |\n", key.name,
                   scopes.at(static_cast<std::size_t>(key.scope)),
                   types.at(static_cast<std::size_t>(key.type)), table_cell(key.help));
  }
  return text;
}

int run_reference(const Arguments& /*arguments*/) {
  std::string text =
      "# Reference\n\n<!-- Generated: kernelwheel reference > docs/reference.md -->\n";
  for (const Command& command : public_commands())
    text += describe_command(command, "kernelwheel " + command.name);
  print(Stream::out, text + describe_keys());
  return 0;
}

}  // namespace

Command reference_command() {
  return {.name = "reference",
          .help = "Print every command, flag and config key, as Markdown",
          .run = run_reference};
}

}  // namespace kw
