#include "cli/parser.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.h"
#include "base/program.h"
#include "base/text.h"

namespace kw {
namespace {

std::string key_of(const Option& option) {
  return split(option.names, ',').back();
}

void declare(CLI::App& app, const Command& command) {
  // Extras are reported by reject_extras(), which can suggest a spelling.
  app.allow_extras();
  if (command.hidden) app.group("");
  for (const Option& option : command.options) {
    if (option.value.empty()) {
      app.add_flag(option.names, option.help)->disable_flag_override();
      continue;
    }
    CLI::Option* declared = app.add_option(option.names)->description(option.help);
    declared->type_name(option.value)->required(option.required);
    if (option.names.starts_with('-')) {
      declared->multi_option_policy(option.repeats ? CLI::MultiOptionPolicy::TakeAll
                                                   : CLI::MultiOptionPolicy::TakeLast);
    } else if (option.repeats) {
      declared->expected(1, -1)->allow_extra_args();
    }
  }
  app.require_subcommand(0, 1);
  for (const Command& subcommand : command.subcommands) {
    declare(*app.add_subcommand(subcommand.name, subcommand.help), subcommand);
  }
}

void reject_extras(const CLI::App& app, const Command& command, const std::string& path) {
  std::vector<std::string> extras = app.remaining();
  std::erase(extras, "--");
  if (extras.empty()) return;
  std::vector<std::string> known;
  for (const Option& option : command.options) {
    if (option.names.starts_with('-')) known.push_back(key_of(option));
  }
  for (const Command& subcommand : command.subcommands) known.push_back(subcommand.name);
  const auto nearest = nearest_spelling(split(extras[0], '=')[0], known);
  throw Error::usage(
      format("`{}` does not take `{}`", path, extras[0]), {},
      nearest ? format("did you mean `{}`?", *nearest) : format("see `{} --help`", path));
}

int dispatch(const CLI::App& app, const Command& command, const std::string& path) {
  reject_extras(app, command, path);
  for (const Command& subcommand : command.subcommands) {
    const CLI::App& chosen = *app.get_subcommand(subcommand.name);
    if (chosen.parsed()) return dispatch(chosen, subcommand, path + " " + subcommand.name);
  }
  if (!command.run) {
    throw Error::usage(format("`{}` needs a command", path), {}, format("see `{} --help`", path));
  }
  Arguments arguments;
  for (const Option& option : command.options) {
    const CLI::Option& parsed = *app.get_option(key_of(option));
    if (parsed.count() > 0) arguments.add(key_of(option), parsed.results());
  }
  return command.run(arguments);
}

}  // namespace

int run_command_line(const std::vector<Command>& commands, std::vector<std::string> words) {
  for (const Command& command : commands) {
    if (command.verbatim && words.size() > 1 && words[0] == command.name &&
        !words[1].starts_with('-')) {
      Arguments arguments;
      arguments.add(key_of(command.options.at(0)), {words.begin() + 1, words.end()});
      return command.run(arguments);
    }
  }
  const Command root{.name = "kernelwheel",
                     .help = "Builds, repairs and checks the wheels of GPU kernel libraries.",
                     .subcommands = commands};
  CLI::App app(root.help, root.name);
  app.set_version_flag("-V,--version", format("kernelwheel {}", own_version()));
  declare(app, root);
  // CLI11 would take the next word for the value of `--name=`.
  for (auto word = words.begin(); word != words.end() && *word != "--"; ++word) {
    if (!word->starts_with("--") || word->find('=') != word->size() - 1) continue;
    word->pop_back();
    word = words.emplace(word + 1);
  }
  std::ranges::reverse(words);  // CLI11 takes them from the back.
  try {
    app.parse(words);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    throw Error::usage(
        error.what(), {},
        format("see `kernelwheel {}--help`", chosen.empty() ? "" : chosen[0]->get_name() + " "));
  }
  return dispatch(app, root, root.name);
}

}  // namespace kw
