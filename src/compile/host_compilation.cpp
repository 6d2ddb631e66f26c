// A compile by gcc or clang.
#include <algorithm>
#include <future>

#include "base/text.h"
#include "compile/compilation.h"
#include "compile/depfile.h"

namespace kw::cc {
namespace {

std::vector<std::string> host_command(const Request& request, const char* phase,
                                      const fs::path& output) {
  std::vector<std::string> argv = request.invocation.arguments();
  argv.insert(argv.begin(), request.compiler.path);
  argv.insert(argv.end(), {phase, request.source(), "-o", output});
  return argv;
}

}  // namespace

ProcessResult run_host(const Workshop& workshop, const std::string& step,
                       std::vector<std::string> argv, const Variables& variables,
                       const StepCost& guess, std::vector<std::string>& read) {
  const PathView& view = workshop.request.view;
  const CompilerFamily family = find_compiler(argv[0], "").family;
  if (family == CompilerFamily::unknown) throw Error("the host compiler is not gcc or clang");
  if (is_script(argv[0])) throw Error("the host compiler is a script");
  for (const std::string& option : view.prefix_map_options()) {
    if (family == CompilerFamily::clang && std::ranges::count(option, '=') > 2) {
      throw Error("clang cannot rename a folder that has = in its name");
    }
    argv.push_back(option);
  }
  // gcc would resolve the links in a system header's path, if that is shorter in this cell.
  if (view.renames() && family == CompilerFamily::gcc) {
    argv.emplace_back("-fno-canonical-system-headers");
  }
  if (workshop.request.compiler.family == CompilerFamily::nvcc) {
    argv.push_back(format("-fdebug-prefix-map={}={}", workshop.scratch, stable_steps));
  }
  const fs::path depfile = workshop.scratch / (sha256(step).hex() + ".d");
  argv.insert(argv.end(), {"-MD", "-MT", "output", "-MF", depfile});

  ProcessResult result = workshop.runner.run(step, {.argv = argv, .variables = variables}, guess);
  if (!result.ok() && contains(result.err, "-ffile-prefix-map")) {
    throw Error("the compiler is too old to rename folders");
  }
  if (result.ok()) read = parse_depfile(read_file(depfile));
  return result;
}

Compiled compile_with_host(const Workshop& workshop) {
  const Request& request = workshop.request;
  auto probe = std::async(std::launch::async, [&] {
    return probe_host(request.compiler.path, request.invocation, workshop.variables);
  });
  const fs::path output = workshop.scratch / "output.o";
  Compiled compiled{.footprint = {.host = request.invocation}};
  const ProcessResult result = run_host(workshop, "compile", host_command(request, "-c", output),
                                        workshop.variables, unknown_cost, compiled.footprint.read);
  compiled.exit_code = result.exit_code;
  compiled.products = {request.view.stable_text(result.out), request.view.stable_text(result.err)};
  if (!result.ok()) return compiled;
  compiled.products.files = {read_file(output)};
  compiled.footprint.probe = probe.get();
  return compiled;
}

std::vector<std::string> host_reads(const Workshop& workshop) {
  std::vector<std::string> read;
  run_host(workshop, "preprocess", host_command(workshop.request, "-E", "/dev/null"),
           workshop.variables, preprocess_cost, read);
  return read;
}

}  // namespace kw::cc
