#include "backend/ninja_file.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace kw {
namespace {

// By BuildStep::Kind.
constexpr std::array<const char*, 3> rule_names = {"compile", "scan", "link"};
constexpr const char* rules = R"(
rule compile
  command = $launcher $words
  depfile = $listing
  deps = gcc

rule scan
  command = $words && touch $out
  depfile = $listing
  deps = gcc

rule link
  command = $words
)";

std::string escape_value(const std::string& text) {
  if (contains(text, "\n")) {
    throw Error(format("ninja cannot take {}", shell_quote(text)), "it holds a line break",
                "rename the file, or correct the flag");
  }
  return replace_all(text, "$", "$$");
}

std::string escape_path(const fs::path& path) {
  if (contains(path.native(), "|"))
    throw Error(format("ninja cannot take the path {}", path), "it holds a |", "rename it");
  return replace_all(replace_all(escape_value(path), " ", "$ "), ":", "$:");
}

std::string command_line(std::vector<std::string> words) {
  for (std::string& word : words) word = escape_value(shell_quote(word));
  return join(words, " ");
}

}  // namespace

std::string ninja_text(const std::vector<BuildStep>& steps,
                       const std::vector<std::string>& launcher) {
  std::string text =
      format("# Written by kernelwheel.\nlauncher = {}\n{}", command_line(launcher), rules);
  for (const BuildStep& step : steps) {
    text += format("\nbuild {}: {}", escape_path(step.output),
                   rule_names.at(static_cast<std::size_t>(step.kind)));
    for (const fs::path& input : step.inputs) text += " " + escape_path(input);
    text += format("\n  description = {}\n  words = {}\n", escape_value(step.description),
                   command_line(step.command));
    if (step.kind != BuildStep::Kind::link)
      text += format("  listing = {}.d\n", escape_value(step.output));
  }
  return text;
}

std::string compile_commands_text(const std::vector<BuildStep>& steps, const fs::path& folder) {
  auto entries = nlohmann::ordered_json::array();
  for (const BuildStep& step : steps) {
    if (step.kind != BuildStep::Kind::compile) continue;
    entries.push_back({{"directory", folder.native()},
                       {"file", step.inputs[0].native()},
                       {"output", step.output.native()},
                       {"arguments", step.command}});
  }
  return dump_json(entries);
}

}  // namespace kw
