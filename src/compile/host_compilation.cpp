// A compile by gcc or clang.
#include <algorithm>
#include <future>
#include <unordered_set>

#include "base/text.h"
#include "compile/compilation.h"
#include "compile/depfile.h"
#include "compile/line_markers.h"

namespace kw::cc {
namespace {

Compiled run_phase(const Workshop& workshop, const std::string& phase, const fs::path& output) {
  const Request& request = workshop.request;
  auto probe = std::async(std::launch::async, [&] {
    return probe_host(request.compiler.path, request.invocation, workshop.variables);
  });
  std::vector<std::string> argv = request.invocation.arguments();
  argv.insert(argv.begin(), request.compiler.path);
  argv.insert(argv.end(), {phase, request.source(), "-o", output});
  Compiled compiled{.footprint = {.host = request.invocation}};
  const bool whole = phase == "-c";
  const ProcessResult result =
      run_host(workshop, whole ? "compile" : "preprocess", argv, workshop.variables,
               whole ? unknown_cost : preprocess_cost, compiled.footprint.read);
  compiled.exit_code = result.exit_code;
  compiled.products = {request.view.stable_text(result.out), request.view.stable_text(result.err)};
  if (result.ok()) compiled.footprint.probe = probe.get();
  return compiled;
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

void stabilise_markers(const Request& request, const fs::path& preprocessed,
                       const std::vector<std::string>& read) {
  if (!request.view.renames()) return;
  const std::unordered_set<std::string_view> listed(read.begin(), read.end());
  const auto rename = [&](const std::string& path) {
    std::string_view shortened = path;
    while (consume(shortened, "./")) continue;
    // nvcc's tools would resolve a relative path against their own folder.
    const bool is_read = listed.contains(shortened) || listed.contains(path);
    return request.view.stable(is_read ? (request.cwd / path).native() : path);
  };
  write_file(preprocessed, rename_line_markers(read_file(preprocessed), rename));
}

Compiled compile_with_host(const Workshop& workshop) {
  const fs::path output = workshop.scratch / "output.o";
  Compiled compiled = run_phase(workshop, "-c", output);
  if (compiled.exit_code == 0) compiled.products.files = {read_file(output)};
  return compiled;
}

Compiled preprocess_with_host(const Workshop& workshop) {
  const fs::path output = workshop.scratch / "output.ii";
  Compiled compiled = run_phase(workshop, "-E", output);
  if (compiled.exit_code != 0) return compiled;
  stabilise_markers(workshop.request, output, compiled.footprint.read);
  compiled.preprocessed = {output};
  return compiled;
}

}  // namespace kw::cc
