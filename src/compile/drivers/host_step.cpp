// One run of gcc or clang, on its own or as a step of nvcc.
#include <algorithm>
#include <unordered_set>

#include "base/text.h"
#include "compile/drivers/clang_jobs.h"
#include "compile/drivers/compilation.h"
#include "compile/drivers/depfile.h"
#include "compile/drivers/line_markers.h"
#include "compile/request/prefix_maps.h"

namespace kw::cc {
namespace {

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

// gas also lists its own input, and the name that the `.file` directive gives.
std::vector<std::string> parse_assembler_list(const CompileContext& context,
                                              std::string_view text) {
  std::vector<std::string> read = parse_depfile(text);
  std::erase_if(read, [&](const std::string& path) {
    return !is_file(path) || starts_with_folder(path, context.scratch.native()) ||
           path == fs::path(context.request.source()).filename();
  });
  return read;
}

}  // namespace

ProcessResult run_host(const CompileContext& context, const std::string& step,
                       std::vector<std::string> argv, const Variables& variables,
                       const StepCost& guess, Reads& reads,
                       const std::function<HostProbe()>& probe) {
  const PathView& view = context.request.view;
  const Dialect* dialect = find_compiler(argv[0], "").driver->dialect();
  if (dialect == nullptr) throw Error("the host compiler is not gcc or clang");
  if (is_script(argv[0])) throw Error("the host compiler is a script");
  add_prefix_maps(view, dialect, argv);
  // As a step of another compiler, it reads that one's intermediate files.
  if (context.request.driver().dialect() == nullptr) {
    argv.push_back(format("-fdebug-prefix-map={}={}", context.scratch, stable_steps));
  }
  const auto has = [&](std::string_view word) { return std::ranges::count(argv, word) > 0; };
  const bool preprocesses =
      std::ranges::none_of(argv, [](const auto& word) { return word.ends_with("cpp-output"); });
  const bool has_gas = dialect->is_gcc && !has("-E");
  const fs::path depfile = context.scratch / (sha256(step).hex() + ".d");
  const fs::path assembler_list = depfile.native() + "as";
  // With -MD, each pass of a unit for GPUs would write over the list of the one before.
  const bool offloads = context.request.invocation.offloads_to().is_gpu();
  if (preprocesses && offloads) {
    write_file(depfile, "");
    argv.insert(argv.end(), {"-Xclang", "-header-include-file", "-Xclang", depfile, "-Xclang",
                             "-sys-header-deps"});
  } else if (preprocesses) {
    argv.insert(argv.end(), {"-MD", "-MT", "output", "-MF", depfile});
  }
  // With -flto, gcc would keep that option in the object. Then only the link assembles the code.
  const bool defers =
      std::ranges::any_of(argv, [](const auto& word) { return word.starts_with("-flto"); });
  if (has_gas && !defers) {
    argv.insert(argv.end(), {"-Xassembler", "--MD", "-Xassembler", assembler_list});
  }

  const bool has_jobs =
      probe && has("-c") && context.request.invocation.offloads_to()->language == "hip";
  auto by_jobs =
      has_jobs ? run_clang_jobs(context, {argv, variables, depfile, probe}) : std::nullopt;
  ProcessResult result =
      by_jobs ? std::move(*by_jobs)
              : context.runner.run(step, {.argv = argv, .variables = variables}, guess);
  if (!result.ok() && contains(result.err, "-prefix-map") && contains(result.err, "unrecognized")) {
    throw Error("the compiler is too old to rename folders");
  }
  if (!result.ok()) return result;
  if (preprocesses) {
    const std::string list = read_file(depfile);
    reads.by_preprocessor =
        offloads ? parse_header_list(context.request.source(), list) : parse_depfile(list);
  }
  if (const auto list = try_read_file(assembler_list)) {
    reads.by_assembler = parse_assembler_list(context, *list);
  }
  return result;
}

std::string with_stable_markers(const CompileContext& context, std::string_view preprocessed,
                                const std::vector<std::string>& read) {
  const Request& request = context.request;
  if (!request.view.renames()) return std::string(preprocessed);
  const std::unordered_set<std::string_view> listed(read.begin(), read.end());
  return rename_line_markers(preprocessed, [&](const std::string& path) {
    std::string_view rest = path;
    if (consume(rest, context.scratch.native())) return format("{}{}", stable_steps, rest);
    while (consume(rest, "./")) continue;
    const bool is_read = listed.contains(rest) || listed.contains(path);
    return request.view.stable(is_read ? (request.cwd / path).native() : path);
  });
}

}  // namespace kw::cc
