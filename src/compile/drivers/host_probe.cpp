#include "compile/drivers/host_probe.h"

#include <set>

#include "base/error.h"
#include "base/process.h"
#include "base/scratch.h"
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

// A tool that appears in one of these takes the place of the compiler's own.
void watch_tools(const std::vector<std::string>& folders, HostProbe& probe) {
  for (const std::string& folder : folders) {
    for (const char* name : {"as", "cc1", "cc1plus", "specs", "include"}) {
      probe.watched.push_back(fs::path(folder) / name);
    }
  }
}

void watch_clang_configuration(const fs::path& folder, std::string_view target, HostProbe& probe) {
  probe.watched.push_back(folder / format("{}.cfg", target));
  for (const char* driver : {"clang", "clang++"}) {
    probe.watched.push_back(folder / format("{}.cfg", driver));
    probe.watched.push_back(folder / format("{}-{}.cfg", target, driver));
  }
}

// From the loader's logs. Much of a compiler is in libraries, such as LLVM's, MPFR and BFD, and a
// driver may start another without a word, as amdclang does.
void watch_loaded(const fs::path& logs, HostProbe& probe) {
  constexpr std::string_view attempt = "trying file=";
  constexpr std::string_view start = "transferring control: /";
  std::set<std::string> paths;
  for (const fs::path& log : list_folder(logs)) {
    for (const std::string& line : split_lines(read_file(log))) {
      if (const std::size_t at = line.find(attempt); at != std::string::npos) {
        paths.insert(line.substr(at + attempt.size()));
      }
      if (const std::size_t at = line.find(start); at != std::string::npos) {
        paths.insert(line.substr(at + start.size() - 1));
      }
    }
  }
  probe.watched.insert(probe.watched.end(), paths.begin(), paths.end());
}

}  // namespace

std::string language_of(const fs::path& compiler, const Invocation& invocation) {
  if (!invocation.language.empty()) return invocation.language;
  if (const Vendor vendor = invocation.offloads_to(); vendor.is_gpu()) return vendor->language;
  const bool c_driver = !contains(compiler.filename().native(), "++");
  return c_driver && invocation.sources.at(0).ends_with(".c") ? "c" : "c++";
}

HostProbe parse_host_probe(std::string_view text) {
  HostProbe probe;
  std::vector<std::string>* list = nullptr;
  bool complete = false;
  std::string target;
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
    } else if (consume(line, "COMPILER_PATH=")) {
      watch_tools(split_any(line, ":"), probe);
    } else if (consume(line, "LIBRARY_PATH=")) {
      for (const std::string& folder : split_any(line, ":"))
        probe.watched.push_back(folder + "specs");
    } else if (consume(line, "Target: ")) {
      target = line;
    } else if (consume(line, "InstalledDir: ")) {
      watch_clang_configuration(line, target, probe);
    } else if (consume(line, "Found candidate GCC installation: ")) {
      probe.listed.push_back(fs::path(line).parent_path());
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
  const Scratch logs;
  variables.set("LD_DEBUG", "libs");
  variables.set("LD_DEBUG_OUTPUT", logs.path() / "loader");
  HostProbe probe = parse_host_probe(run_process({.argv = argv, .variables = variables}).err);
  watch_loaded(logs.path(), probe);
  // The compiler names only those of its folders that exist.
  watch_tools(invocation.paths_of("-B"), probe);
  watch_tools(split_any(variables.get("COMPILER_PATH").value_or(""), ":"), probe);
  return probe;
}

}  // namespace kw::cc
