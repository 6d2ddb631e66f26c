// A compile by gcc or clang, which for HIP has a pass for each architecture too.
#include <algorithm>
#include <future>
#include <unordered_set>

#include "base/text.h"
#include "compile/compilation.h"
#include "compile/depfile.h"
#include "compile/line_markers.h"

namespace kw::cc {
namespace {

std::vector<std::string> command_for(const Request& request, FileDigests& digests) {
  std::vector<std::string> argv = request.invocation.arguments();
  argv.insert(argv.begin(), request.compiler.path);
  if (request.invocation.is_hip()) {
    // clang would make this id of the unit from its real path. With -fgpu-rdc it is part of global
    // names, so a unit must also differ from its other versions.
    const bool relocatable = std::ranges::count(argv, "-fgpu-rdc") > 0;
    argv.push_back("-cuid=" +
                   (relocatable ? key_of(request, digests).digest.hex() : unit_seed(request)));
  }
  return argv;
}

void take_outcome(const Request& request, const ProcessResult& result, Compiled& compiled) {
  compiled.exit_code = result.exit_code;
  compiled.products.out += request.view.stable_text(result.out);
  compiled.products.err += request.view.stable_text(result.err);
}

Compiled run_from_source(const Workshop& workshop, bool whole, const fs::path& output) {
  const Request& request = workshop.request;
  auto probe = std::async(std::launch::async, [&] {
    return probe_host(request.compiler.path, request.invocation, workshop.variables);
  });
  std::vector<std::string> argv = command_for(request, workshop.digests);
  argv.insert(argv.end(), {whole ? "-c" : "-E", request.source(), "-o", output});
  Compiled compiled{.footprint = {.host = request.invocation}};
  take_outcome(request,
               run_host(workshop, whole ? "compile" : "preprocess", argv, workshop.variables,
                        whole ? unknown_cost : preprocess_cost, &compiled.footprint.read),
               compiled);
  if (compiled.exit_code == 0) compiled.footprint.probe = probe.get();
  return compiled;
}

Compiled run_from_preprocessed(const Workshop& workshop, Compiled compiled,
                               const fs::path& output) {
  const Request& request = workshop.request;
  // With real paths, warnings can quote their lines.
  const fs::path input = workshop.scratch / "input.ii";
  write_file(input,
             rename_line_markers(read_file(compiled.preprocessed.at(0)),
                                 [&](const auto& path) { return request.view.local(path); }));
  const std::string language = language_of(request.compiler.path, request.invocation);
  std::vector<std::string> argv = command_for(request, workshop.digests);
  if (request.compiler.family == CompilerFamily::clang) {
    // It can no longer tell what came from a macro, and has no use for -I.
    argv.insert(argv.end(),
                {"-Qunused-arguments", "-Wno-parentheses-equality", "-Wno-self-assign",
                 "-Wno-unused-value", "-Wno-gnu-line-marker", "-Wno-unknown-warning-option"});
  }
  argv.insert(argv.end(), {"-c", "-x", language == "c" ? "cpp-output" : language + "-cpp-output",
                           input, "-o", output});
  take_outcome(request,
               run_host(workshop, "compile", argv, workshop.variables, unknown_cost, nullptr),
               compiled);
  return compiled;
}

// Each pass adds a line for each header that it enters.
std::vector<std::string> parse_header_list(const std::string& source, std::string_view text) {
  std::vector<std::string> read = {source};
  std::unordered_set<std::string> seen = {source};
  for (const std::string& line : split_lines(text)) {
    std::string_view path = line;
    if (contains(path, "\\")) throw Error("a header has a quote or a backslash in its path");
    while (consume(path, "./")) continue;
    if (!path.empty() && seen.emplace(path).second) read.emplace_back(path);
  }
  return read;
}

}  // namespace

ProcessResult run_host(const Workshop& workshop, const std::string& step,
                       std::vector<std::string> argv, const Variables& variables,
                       const StepCost& guess, std::vector<std::string>* read) {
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
  // With -MD, each pass of a HIP unit would write over the list of the one before.
  const bool is_hip = workshop.request.invocation.is_hip();
  if (read != nullptr && is_hip) {
    write_file(depfile, "");
    argv.insert(argv.end(), {"-Xclang", "-header-include-file", "-Xclang", depfile, "-Xclang",
                             "-sys-header-deps"});
  } else if (read != nullptr) {
    argv.insert(argv.end(), {"-MD", "-MT", "output", "-MF", depfile});
  }

  ProcessResult result = workshop.runner.run(step, {.argv = argv, .variables = variables}, guess);
  if (!result.ok() && contains(result.err, "-ffile-prefix-map")) {
    throw Error("the compiler is too old to rename folders");
  }
  if (result.ok() && read != nullptr) {
    const std::string list = read_file(depfile);
    *read = is_hip ? parse_header_list(workshop.request.source(), list) : parse_depfile(list);
  }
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

Compiled run_host_compiler(const Workshop& workshop, const Stages& stages) {
  const fs::path output = workshop.scratch / (stages.only_preprocess ? "output.ii" : "output.o");
  Compiled compiled = stages.preprocessed != nullptr
                          ? run_from_preprocessed(workshop, *stages.preprocessed, output)
                          : run_from_source(workshop, !stages.only_preprocess, output);
  if (compiled.exit_code != 0) return compiled;
  if (stages.only_preprocess) {
    stabilise_markers(workshop.request, output, compiled.footprint.read);
    compiled.preprocessed = {output};
  } else {
    compiled.products.files = {read_file(output)};
  }
  return compiled;
}

}  // namespace kw::cc
