// kernelwheel completions: a script for bash, zsh or fish, from the table of commands.
#include "base/error.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/commands.h"

namespace kw {
namespace {

using Texts = std::vector<std::string>;

Texts flags_of(const Option& option) {
  return option.names.starts_with('-') ? split(option.names, ',') : Texts();
}

Texts names_of(const std::vector<Command>& commands) {
  return collect(commands, &Command::name);
}

// Its first sentence.
std::string short_help(const std::string& help) {
  return help.substr(0, help.find(". "));
}

// One branch of a `case` for each command, by the words that lead to it: "kernelwheel/cache".
std::string case_branches(const Command& command, const std::string& path) {
  Texts flags = {"--help"};
  for (const Option& option : command.options) {
    for (const std::string& flag : flags_of(option)) flags.push_back(flag);
  }
  std::string text = format("      {}) choices='{}' flags='{}' ;;\n", path,
                            join(names_of(command.subcommands), " "), join(flags, " "));
  for (const Command& subcommand : command.subcommands)
    text += case_branches(subcommand, path + "/" + subcommand.name);
  return text;
}

// The part that bash and zsh share: it sets `choices` and `flags` from the words so far.
std::string walk_words(const Command& root, std::string_view words) {
  return format(
      "  local word place= choices=kernelwheel flags=\n"
      "  for word in kernelwheel {}; do\n"
      "    [[ \" $choices \" == *\" $word \"* ]] || continue\n"
      "    place=${{place:+$place/}}$word\n"
      "    case $place in\n{}    esac\n"
      "  done\n",
      words, case_branches(root, root.name));
}

std::string bash_script(const Command& root) {
  return "_kernelwheel() {\n" + walk_words(root, R"("${COMP_WORDS[@]:1:COMP_CWORD-1}")") +
         R"(  word=${COMP_WORDS[COMP_CWORD]}
  [[ $word == -* ]] && choices=$flags
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _kernelwheel kernelwheel
)";
}

std::string zsh_script(const Command& root) {
  return "#compdef kernelwheel\n_kernelwheel() {\n" +
         walk_words(root, R"("${(@)words[2,CURRENT-1]}")") +
         R"(  [[ $words[CURRENT] == -* ]] && choices=$flags
  if [[ -n $choices ]]; then compadd -- ${=choices}; else _files; fi
}
if [[ $funcstack[1] == _kernelwheel ]]; then _kernelwheel; else compdef _kernelwheel kernelwheel; fi
)";
}

std::string fish_quote(std::string_view text) {
  return format("'{}'", replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'"));
}

// `condition` holds where the command is the one being typed.
std::string fish_lines(const Command& command, const std::string& condition) {
  std::string text;
  for (const Option& option : command.options) {
    for (const std::string& flag : flags_of(option)) {
      const bool is_long = flag.starts_with("--");
      text += format("complete -c kernelwheel -n '{}' {} {}{} -d {}\n", condition,
                     is_long ? "-l" : "-s", flag.substr(is_long ? 2 : 1),
                     option.value.empty() ? "" : " -r", fish_quote(short_help(option.help)));
    }
  }
  const std::string before = condition.empty() ? "" : condition + "; and ";
  for (const Command& subcommand : command.subcommands) {
    text +=
        format("complete -c kernelwheel -n '{}not __fish_seen_subcommand_from {}' -f -a {} -d {}\n",
               before, join(names_of(command.subcommands), " "), subcommand.name,
               fish_quote(short_help(subcommand.help)));
    text += fish_lines(subcommand, before + "__fish_seen_subcommand_from " + subcommand.name);
  }
  return text;
}

int run_completions(const Arguments& arguments) {
  const Command root{.name = "kernelwheel", .subcommands = public_commands()};
  const std::string shell = arguments.get("shell").value_or("");
  if (shell != "bash" && shell != "zsh" && shell != "fish")
    throw Error::usage(format("there are no completions for {}", shell), {},
                       "use bash, zsh or fish");
  print(Stream::out, shell == "bash"  ? bash_script(root)
                     : shell == "zsh" ? zsh_script(root)
                                      : fish_lines(root, ""));
  return 0;
}

}  // namespace

Command completions_command() {
  return {.name = "completions",
          .help = "Print the script that completes commands and flags in a shell",
          .options = {{"shell", "SHELL", "bash, zsh or fish", false, true}},
          .run = run_completions};
}

}  // namespace kw
