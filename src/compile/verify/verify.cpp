#include "compile/verify/verify.h"

#include <future>

#include "base/error.h"
#include "base/terminal.h"
#include "base/text.h"
#include "compile/request/request_key.h"
#include "compile/verify/object_match.h"

namespace kw::cc {
namespace {

// The real compiler on the file as written. It is only told to record the stable paths.
std::optional<std::string> compile_plainly(const CompileContext& context, const fs::path& folder) {
  const Request& request = context.request;
  const fs::path output = folder / (request.invocation.phase == "-ptx" ? "plain.ptx" : "plain.o");
  fs::create_directories(folder);
  std::vector<std::string> argv = request.driver().plain_command(request, folder);
  argv.insert(argv.end(), {request.invocation.phase, request.source(), "-o", output});
  const ProcessResult result =
      context.runner.run("plain", {.argv = argv, .variables = context.variables}, unknown_cost);
  if (result.ok()) return read_file(output);
  print(Stream::err, result.err);
  return std::nullopt;
}

// Compiles both ways with each function and variable in a section of its own, so that the objects
// can be compared although only one holds what Python's headers define and nothing uses.
std::string difference_in_sections(const CompileContext& context, bool optimised) {
  Request request = context.request;
  request.driver().ask_for_sections(request.invocation, optimised);

  const fs::path folder = context.scratch / (optimised ? "verify" : "verify-O0");
  CompileContext own{request,       folder / "own",  context.runner,
                     context.store, context.digests, context.variables};
  fs::create_directories(own.scratch);
  own.variables.set("TMPDIR", own.scratch);
  // Or __TIME__ would differ.
  own.variables.set("SOURCE_DATE_EPOCH", "0");
  auto beside =
      std::async(std::launch::async, [&] { return compile_plainly(own, folder / "plain"); });
  const Compiled ours = PythonSharing(own, key_of(request, own.digests).digest).compile();
  const auto plain = beside.get();
  if (!plain) return "the compiler refuses the file as it is written";
  if (ours.exit_code != 0) return "only the file as it is written compiles";
  return request.driver().difference(request, {ours.products.files.at(0), own.scratch},
                                     {*plain, folder / "plain"});
}

bool is_what_a_plain_compile_gives(const CompileContext& context, const Products& products) {
  // nvcc's own object holds the names of its temporary files.
  return context.request.driver().dialect() != nullptr &&
         compile_plainly(context, context.scratch / "plain") == products.files.at(0);
}

bool report_mismatch(const Request& request, std::string_view why, std::string_view what_to_do) {
  const Error mismatch(format("the cached object of {} is wrong", request.source()),
                       std::string(why), std::string(what_to_do));
  print(Stream::err, mismatch.render(uses_colour(Stream::err)));
  return false;
}

bool means_the_same(const CompileContext& context) {
  // An optimiser's choices depend on all that a unit declares; without one, only the meaning does.
  if (difference_in_sections(context, true).empty()) return true;
  const std::string difference = difference_in_sections(context, false);
  return difference.empty() ||
         report_mismatch(context.request, "it differs from a plain compile: " + difference,
                         format("build with {}=1 or with --no-cache, and report this as a bug",
                                keep_bindings_variable));
}

}  // namespace

bool verify_compiled(const CompileContext& context, const Products& products) {
  return !context.request.settings.verify || is_what_a_plain_compile_gives(context, products) ||
         means_the_same(context);
}

bool verify_stored(const CompileContext& context, PythonSharing& python, const Products& products) {
  const Request& request = context.request;
  if (!request.settings.verify || is_what_a_plain_compile_gives(context, products)) return true;
  const Compiled fresh = python.compile();
  const std::string& stored = products.files.at(0);
  // gcc's debug information describes unused types too, and Pythons bring in different ones.
  const bool is_fresh =
      fresh.exit_code == 0 &&
      (fresh.products.files == products.files ||
       (python.text_key() && has_machine_code(stored) &&
        difference_of_objects({stored}, {fresh.products.files.at(0)}, Fatbins::compared).empty()));
  if (!is_fresh && fresh.exit_code == 0 &&
      python.compile().products.files != fresh.products.files) {
    print_warning(
        format("the stored object of {} cannot be verified: no two compiles of it are alike",
               request.source()));
  } else if (!is_fresh) {
    print(Stream::err, request.view.local_text(fresh.products.err));
    return report_mismatch(request, "it differs from a fresh compile",
                           "run `kernelwheel cache clear`, and report this as a bug");
  }
  return means_the_same(context);
}

}  // namespace kw::cc
