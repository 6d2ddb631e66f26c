#include "compile/launcher.h"

#include <fcntl.h>

#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "compile/aim/aim.h"
#include "compile/cached_compile.h"
#include "compile/inject/hiding.h"
#include "compile/remarks.h"
#include "compile/schedule/runner.h"
#include "compile/shard/stand_in.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

// Set for the compiler, so that a shim which it starts in turn stands aside.
constexpr const char* nested_variable = "KERNELWHEEL_CC_NESTED";

Variables compiler_variables(const LauncherSettings& settings, const fs::path& cwd,
                             Variables variables) {
  variables.set(nested_variable, "1");
  if (!settings.cell) return variables;
  std::vector<std::string> folders = split(variables.get("PATH").value_or("/usr/bin:/bin"), ':');
  for (std::string& folder : folders) {
    if (const fs::path original = folder_behind(folder); !original.empty()) folder = original;
  }
  std::erase_if(folders, [&](const std::string& folder) {
    return starts_with_folder(folder, settings.cell->launcher.native());
  });
  variables.set("PATH", join(folders, ":"));
  variables.set("PWD", cwd);
  if (const auto host = variables.get("NVCC_CCBIN"))
    variables.set("NVCC_CCBIN", behind_shim(*host));
  return variables;
}

void understand(std::vector<std::string> command, Request& request) {
  if (auto behind = request.driver().command_behind(command, request.variables); !behind.empty()) {
    command = std::move(behind);
    request.compiler = find_compiler(command[0], request.search_path());
  }
  request.invocation =
      request.driver().parse({command.begin() + 1, command.end()}, request.variables);
}

// A build system's test of the compiler: tiny, never the same twice, and its output is parsed.
bool names_probe(std::string_view paths) {
  return contains_one_of(paths, "/CMakeScratch/ /CMakeTmp /CompilerId cmTC_ meson-private");
}

bool is_probe(const Request& request) {
  return names_probe(format("{} {} {}", request.cwd, request.source(), request.invocation.output));
}

// Links too, since a device link must have the targets of its objects. Returns any mismatch.
std::string aim(std::vector<std::string>& command, Request& request) {
  if (request.settings.aim.archs.empty() ||
      names_probe(format("{} {}", request.cwd, join(command, " "))))
    return {};
  const GpuTargets found =
      request.driver().targets({command.begin() + 1, command.end()}, request.variables);
  const Aimed aimed = aim_at(request.settings.aim, found);
  if (aimed.arguments) {
    command.resize(1);
    command.insert(command.end(), aimed.arguments->begin(), aimed.arguments->end());
    for (const std::string& name : found.absorbed_variables) request.variables.unset(name);
  }
  return aimed.mismatch;
}

// The last of such options counts. nvcc has them in lists for the host compiler.
std::string native_option(const Invocation& invocation) {
  std::string last;
  for (const Word& word : invocation.words) {
    for (const std::string& part : split_any(word.text, ", \"'")) {
      const std::size_t at = std::min(part.find("-march="), part.find("-mcpu="));
      if (at != std::string::npos && !part.starts_with("-D")) last = part.substr(at);
    }
  }
  return contains(last, "=native") ? last : "";
}

void remark_on(const Request& request, const std::string& mismatch) {
  const fs::path& folder = request.settings.cell->launcher;
  const fs::path name = fs::path(request.source()).filename();
  if (!mismatch.empty()) add_remark(folder, targets_remark, format("{} {}", name, mismatch));
  if (const std::string option = native_option(request.invocation); !option.empty())
    add_remark(folder, native_remark, format("{} is compiled with {}", name, option));
}

// From here on the call is run as the launcher has understood it, not as it was typed.
Request adapted(Request request) {
  request.driver().adapt(request);
  return request;
}

CompileResult run_unchanged(const Request& request, const std::vector<std::string>& command,
                            Store& store, CompileResult result, std::vector<StepRun>& steps) {
  History history(store, request.stable_source_path());
  const ProcessResult ran =
      Runner(request, history, steps)
          .run("compile", {.argv = command, .variables = request.variables}, unknown_cost);
  print_verbatim(Stream::out, ran.out);
  print_verbatim(Stream::err, ran.err);
  result.exit_code = ran.exit_code;
  return result;
}

// In a build, only the first launcher that meets a fault says so.
void warn_of_fault(const LauncherSettings& settings, const Store& store) {
  if (store.fault().empty()) return;
  if (settings.cell) {
    const fs::path marker = settings.slots / "warned";
    const File made(open(marker.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666), marker);
    if (made.descriptor() < 0 && is_file(marker)) return;
  }
  print_warning(format("the compile cache was passed over: {}", store.fault()));
}

void report(const Request& request, Store& store, const CompileResult& result, double seconds,
            const std::vector<StepRun>& steps) {
  const auto& cell = request.settings.cell;
  const fs::path source = absolute_path(request.cwd / request.source());
  const std::string stable_path = request.view.stable(source.native());
  const bool shared = result.outcome == CompileOutcome::shared;
  if (result.outcome == CompileOutcome::fault) {
    store.count(counter::faults);
    print_warning(fault_warning(source, result.reason));
  } else if (result.exit_code != 0) {
    store.count(counter::failures);
  } else if (result.outcome == CompileOutcome::uncached) {
    store.count(counter::uncached + result.reason);
  } else {
    store.count(shared ? counter::hits : counter::misses);
  }
  store.finish();
  try {
    if (result.exit_code == 0 && cell) {
      const fs::path root = fs::weakly_canonical(cell->source);
      const fs::path folder = fs::weakly_canonical(source.parent_path());
      const fs::path inside = (folder / source.filename()).lexically_relative(root);
      add_to_tally(cell->launcher, {is_within(folder, root) ? inside : source, result.outcome,
                                    result.reason, seconds, steps});
    }
    if (result.exit_code == 0 && !shared && store.enabled()) {
      log_miss(store.folder(), stable_path, result.reason);
    }
  } catch (const Error& error) {
    store.note_fault(error);
  }
  warn_of_fault(request.settings, store);
}

}  // namespace

int launch(std::vector<std::string> command, const Variables& variables) {
  const Stopwatch stopwatch;
  if (command.size() > 1 && is_one_of(fs::path(command[0]).filename().native(), "ccache sccache")) {
    command.erase(command.begin());
  }
  Request request{.settings = current_settings(variables), .cwd = fs::current_path()};
  const auto& cell = request.settings.cell;
  request.compiler = find_compiler(command[0], variables.get("PATH").value_or("/usr/bin:/bin"));
  if (const fs::path folder = folder_behind(request.compiler.path.parent_path()); !folder.empty())
    request.compiler = find_compiler(folder / request.compiler.path.filename(), "");
  request.variables = compiler_variables(request.settings, request.cwd, variables);
  command[0] = request.compiler.path;
  if (variables.get(nested_variable) || (!cell && !request.settings.cache_enabled)) {
    replace_process(command, request.variables);
  }
  const std::string mismatch = aim(command, request);
  understand(command, request);
  const auto share = cell ? CompileShare::read(cell->launcher) : std::nullopt;
  if (share && !request.invocation.compiles() &&
      !names_probe(format("{} {}", request.cwd, request.invocation.output)) &&
      links_library(request, command))
    return link_leniently(*share, request, command);
  if (!request.invocation.compiles() || is_probe(request))
    replace_process(command, request.variables);
  if (cell) {
    request.view = PathView(*cell, request.cwd, request.invocation);
    remark_on(request, mismatch);
  }

  if (share && !claim_for_shard(*share, request)) {
    write_stand_in(*share, request);
    return 0;
  }

  Store store(request.settings);
  std::vector<StepRun> steps;
  CompileResult result = compile_through_cache(adapted(request), store, steps);
  if (!result.exit_code && !cell) {
    // Nothing schedules it, so it can have the terminal and the signals to itself.
    report(request, store, {0, result.outcome, result.reason}, 0, {});
    replace_process(command, request.variables);
  }
  if (!result.exit_code) result = run_unchanged(request, command, store, result, steps);
  if (result.is_partial) write_stand_in(share.value(), request);
  if (share && result.exit_code != 0) note_failure(*share, request);
  report(request, store, result, stopwatch.seconds(), steps);
  return result.exit_code.value();
}

}  // namespace kw::cc
