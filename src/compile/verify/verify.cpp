#include "compile/verify/verify.h"

#include <algorithm>

#include "base/error.h"
#include "base/terminal.h"
#include "base/text.h"
#include "compile/request/prefix_maps.h"
#include "compile/request/request_key.h"
#include "compile/verify/object_match.h"
#include "compile/verify/ptx_match.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

bool is_nvcc(const Request& request) {
  return request.compiler.family == CompilerFamily::nvcc;
}

// The real compiler on the file as written. It is only told to record the stable paths.
std::optional<std::string> compile_plainly(const Workshop& workshop, const fs::path& folder) {
  const Request& request = workshop.request;
  const fs::path output = folder / (request.invocation.phase == "-ptx" ? "plain.ptx" : "plain.o");
  fs::create_directories(folder);
  std::vector<std::string> argv = host_command(request);
  if (is_nvcc(request)) {
    std::vector<std::string> host = {"gcc"};
    for (const Word& word : request.invocation.words) {
      for (const std::string& part : split(word.text, ',')) {
        if (contains(part, "-prefix-map=")) host.push_back(part.substr(part.find("-f")));
      }
    }
    add_prefix_maps(request.view, CompilerFamily::unknown, host);
    // nvcc splits the value at commas, and hands it to a shell.
    for (const std::string& option : std::span(host).subspan(1)) {
      argv.insert(argv.end(), {"-Xcompiler", format("\"{}\"", shell_quote(option))});
    }
    argv.insert(argv.end(), {"--keep", "--keep-dir", folder});
  } else {
    add_prefix_maps(request.view, request.compiler.family, argv);
  }
  argv.insert(argv.end(), {request.invocation.phase, request.source(), "-o", output});
  const ProcessResult result =
      workshop.runner.run("plain", {.argv = argv, .variables = workshop.variables}, unknown_cost);
  if (result.ok()) return read_file(output);
  print(Stream::err, result.err);
  return std::nullopt;
}

// What nvcc's steps have left in a folder.
struct NvccFiles {
  std::vector<std::string> ptx;
  std::string module_id;

  explicit NvccFiles(const fs::path& folder) {
    for (const fs::path& path : fs::recursive_directory_iterator(folder)) {
      if (path.extension() == ".ptx") ptx.push_back(read_file(path));
      if (path.extension() == ".module_id") module_id = trim(read_file(path));
    }
  }
};

// Compiles both ways with each function and variable in a section of its own, so that the objects
// can be compared although only one holds what Python's headers define and nothing uses.
std::string difference_in_sections(const Workshop& workshop, bool optimised) {
  Request request = workshop.request;
  std::string options = "-ffunction-sections -fdata-sections -g0 -fno-lto";
  // clang merges them anyway, and has no such option.
  if (request.compiler.family != CompilerFamily::clang) options += " -fmerge-constants";
  if (!optimised) options += " -O0";
  std::vector<Word>& words = request.invocation.words;
  for (const std::string& option : split(options + " -w", ' ')) {
    if (is_nvcc(request)) words.push_back({"-Xcompiler"});
    words.push_back({option});
  }
  if (is_nvcc(request) && !optimised) words.push_back({"-O0"});

  const fs::path folder = workshop.scratch / (optimised ? "verify" : "verify-O0");
  Workshop own{request,        folder / "own",   workshop.runner,
               workshop.store, workshop.digests, workshop.variables};
  fs::create_directories(own.scratch);
  own.variables.set("TMPDIR", own.scratch);
  // Or __TIME__ would differ.
  own.variables.set("SOURCE_DATE_EPOCH", "0");
  const Compiled ours = PythonSharing(own, key_of(request, own.digests).digest).compile();
  const auto plain = compile_plainly(own, folder / "plain");
  if (!plain) return "the compiler refuses the file as it is written";
  if (ours.exit_code != 0) return "only the file as it is written compiles";
  const std::string& object = ours.products.files.at(0);
  if (!is_nvcc(request)) return difference_of_objects({object}, {*plain}, Fatbins::compared);

  NvccFiles our_files(own.scratch);
  const NvccFiles plain_files(folder / "plain");
  if (request.invocation.phase == "-ptx") our_files.ptx = {object};
  std::string difference =
      difference_of_ptx(our_files.ptx, our_files.module_id, plain_files.ptx, plain_files.module_id);
  if (!difference.empty() || !is_one_of(request.invocation.phase, "-c -dc -dw")) return difference;
  return difference_of_objects({object, our_files.module_id}, {*plain, plain_files.module_id},
                               Fatbins::ignored);
}

bool is_what_a_plain_compile_gives(const Workshop& workshop, const Products& products) {
  return !is_nvcc(workshop.request) &&
         compile_plainly(workshop, workshop.scratch / "plain") == products.files.at(0);
}

bool report_mismatch(const Request& request, std::string_view why, std::string_view what_to_do) {
  const Error mismatch(format("the cached object of {} is wrong", request.source()),
                       std::string(why), std::string(what_to_do));
  print(Stream::err, mismatch.render(uses_colour(Stream::err)));
  return false;
}

bool means_the_same(const Workshop& workshop) {
  // An optimiser's choices depend on all that a unit declares; without one, only the meaning does.
  if (difference_in_sections(workshop, true).empty()) return true;
  const std::string difference = difference_in_sections(workshop, false);
  return difference.empty() ||
         report_mismatch(workshop.request, "it differs from a plain compile: " + difference,
                         format("build with {}=1 or with --no-cache, and report this as a bug",
                                keep_bindings_variable));
}

}  // namespace

bool verify_compiled(const Workshop& workshop, const Products& products) {
  return !workshop.request.settings.verify || is_what_a_plain_compile_gives(workshop, products) ||
         means_the_same(workshop);
}

bool verify_stored(const Workshop& workshop, PythonSharing& python, const Products& products) {
  const Request& request = workshop.request;
  if (!request.settings.verify || is_what_a_plain_compile_gives(workshop, products)) return true;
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
  return means_the_same(workshop);
}

}  // namespace kw::cc
