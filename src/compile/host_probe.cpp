#include "compile/host_probe.h"

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

// gcc and clang both print a command with a space before it; clang quotes the program.
void note_command(std::string_view line, HostProbe& probe) {
  std::string_view program = line.substr(0, line.find(" -"));
  if (consume(program, "\"")) program = program.substr(0, program.find('"'));
  if (program.starts_with('(')) return;  // "(in-process)"
  (contains(program, "/") ? probe.watched : probe.programs).emplace_back(program);
  // HIP's device libraries.
  const std::vector<std::string> words = split_options(line).value_or(split_any(line, " "));
  for (std::size_t at = 1; at < words.size(); ++at) {
    if (is_one_of(words[at - 1], "-mlink-builtin-bitcode -mlink-bitcode-file")) {
      probe.watched.push_back(words[at]);
    }
  }
}

}  // namespace

std::string language_of(const fs::path& compiler, const Invocation& invocation) {
  if (!invocation.language.empty()) return invocation.language;
  if (invocation.is_hip()) return "hip";
  const bool c_driver = !contains(compiler.filename().native(), "++");
  return c_driver && invocation.sources.at(0).ends_with(".c") ? "c" : "c++";
}

HostProbe parse_host_probe(std::string_view text) {
  HostProbe probe;
  std::vector<std::string>* list = nullptr;
  bool complete = false;
  for (const std::string& whole : split_lines(text)) {
    std::string_view line = whole;
    if (line.starts_with("#include \"...\"")) {
      list = &probe.quote_folders;
    } else if (line.starts_with("#include <...>")) {
      list = &probe.folders;
    } else if (line == "End of search list.") {
      list = nullptr;
      complete = true;
    } else if (consume(line, "ignoring nonexistent directory \"")) {
      probe.watched.emplace_back(line.substr(0, line.size() - 1));
    } else if (consume(line, "Reading specs from ") || consume(line, "Configuration file: ")) {
      probe.watched.emplace_back(line);
    } else if (consume(line, " ") && !line.starts_with(' ')) {
      if (list != nullptr) list->emplace_back(line);
      if (list == nullptr) note_command(line, probe);
    }
  }
  if (!complete) throw Error("the compiler does not tell where it looks for headers");
  return probe;
}

HostProbe probe_host(const fs::path& compiler, const Invocation& invocation, Variables variables) {
  std::vector<std::string> argv = {compiler};
  const std::vector<std::string> arguments = invocation.arguments();
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (!starts_with_one_of(arguments[at], "-include -imacros")) argv.push_back(arguments[at]);
    if (is_one_of(arguments[at], "-include -imacros")) ++at;
  }
  argv.insert(argv.end(), {"-v", "-w", "-pipe", "-c", "-x", language_of(compiler, invocation),
                           "/dev/null", "-o", "/dev/null"});
  variables.set("LC_ALL", "C");
  HostProbe probe = parse_host_probe(run_process({.argv = argv, .variables = variables}).err);
  // A tool that appears in one of these takes the place of the compiler's own.
  std::vector<std::string> folders = invocation.paths_of("-B");
  for (const std::string& folder : split_any(variables.get("COMPILER_PATH").value_or(""), ":")) {
    folders.push_back(folder);
  }
  for (const std::string& folder : folders) {
    for (const char* name : {"as", "cc1", "cc1plus", "specs", "include"}) {
      probe.watched.push_back(fs::path(folder) / name);
    }
  }
  return probe;
}

}  // namespace kw::cc
