// A compile by gcc or clang, which for HIP has a pass for each architecture too.
#include <algorithm>
#include <future>

#include "base/text.h"
#include "compile/drivers/compilation.h"
#include "compile/drivers/line_markers.h"

namespace kw::cc {
namespace {

void take_outcome(const Request& request, const ProcessResult& result, Compiled& compiled) {
  compiled.exit_code = result.exit_code;
  compiled.products.out += request.view.stable_text(result.out);
  compiled.products.err += request.view.stable_text(result.err);
}

Compiled run_from_source(const CompileContext& context, const Stages& stages,
                         const fs::path& output) {
  const Request& request = context.request;
  const std::shared_future<HostProbe> probe = std::async(std::launch::async, [&] {
    return probe_host(request.compiler.path, request.invocation, context.variables);
  });
  const bool whole = !stages.only_preprocess;
  std::vector<std::string> argv = host_command(request);
  if (!stages.first_folder.empty()) argv.insert(argv.begin() + 1, {"-I", stages.first_folder});
  if (!whole) argv.emplace_back("-dI");
  argv.insert(argv.end(), {whole ? "-c" : "-E", request.source(), "-o", output});
  Compiled compiled{.footprint = {.host = request.invocation}};
  Reads reads;
  take_outcome(
      request,
      run_host(context, whole ? "compile" : "preprocess", argv, context.variables,
               whole ? unknown_cost : preprocess_cost, reads, [probe] { return probe.get(); }),
      compiled);
  compiled.footprint.read = std::move(reads.by_preprocessor);
  compiled.footprint.read_by_assembler = std::move(reads.by_assembler);
  if (compiled.exit_code == 0) compiled.footprint.probe = probe.get();
  return compiled;
}

Compiled run_from_text(const CompileContext& context, const Stages& stages,
                       const fs::path& output) {
  const Request& request = context.request;
  // With real paths, warnings can quote their lines.
  const fs::path input = context.scratch / "input.ii";
  write_file(input, rename_line_markers(stages.passes->at(0).text, [&](const auto& path) {
               return request.view.local(path);
             }));
  const std::string language = language_of(request.compiler.path, request.invocation);
  std::vector<std::string> argv = host_command(request);
  // The text is UTF-8 by now.
  std::erase_if(argv, [](const auto& word) { return word.starts_with("-finput-charset="); });
  std::ranges::move(split_any(request.driver().dialect()->from_text, " "),
                    std::back_inserter(argv));
  argv.insert(argv.end(), {"-c", "-x", language == "c" ? "cpp-output" : language + "-cpp-output",
                           input, "-o", output});
  Compiled compiled{.products = stages.preprocessed->products,
                    .footprint = stages.preprocessed->footprint};
  Reads reads;
  take_outcome(request,
               run_host(context, "compile", argv, context.variables, unknown_cost, reads,
                        [&] { return stages.preprocessed->footprint.probe; }),
               compiled);
  compiled.footprint.read_by_assembler = std::move(reads.by_assembler);
  return compiled;
}

}  // namespace

std::vector<std::string> host_command(const Request& request) {
  std::vector<std::string> argv = request.invocation.arguments();
  argv.insert(argv.begin(), request.compiler.path);
  // clang would make this id of the unit from its real path.
  if (request.invocation.offloads_to().is_gpu()) argv.push_back("-cuid=" + unit_seed(request));
  return argv;
}

Compiled run_host_compiler(const CompileContext& context, const Stages& stages) {
  const Request& request = context.request;
  const fs::path output = context.scratch / (stages.only_preprocess ? "output.ii" : "output.o");
  Compiled compiled = stages.preprocessed != nullptr ? run_from_text(context, stages, output)
                                                     : run_from_source(context, stages, output);
  if (compiled.exit_code != 0) return compiled;
  if (stages.only_preprocess) {
    compiled.passes = {{.text = with_stable_markers(context, read_file(output)),
                        .is_c = language_of(request.compiler.path, request.invocation) == "c"}};
  } else {
    compiled.products.files = {read_file(output)};
  }
  return compiled;
}

}  // namespace kw::cc
