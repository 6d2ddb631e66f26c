// nvcc, whose steps nvcc_compilation.cpp runs.
#include <span>

#include "base/text.h"
#include "compile/drivers/compilation.h"
#include "compile/request/prefix_maps.h"
#include "compile/request/variables_read.h"
#include "compile/verify/object_match.h"
#include "compile/verify/ptx_match.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

OptionsFiles nvcc_options_files(const std::vector<std::string>& arguments, std::size_t at) {
  std::string_view word = arguments[at];
  if (!consume(word, "--options-file") && !consume(word, "-optf")) return {};
  if (consume(word, "=")) return {split(word, ','), 1};
  return word.empty() && at + 1 < arguments.size() ? OptionsFiles(split(arguments[at + 1], ','), 2)
                                                   : OptionsFiles();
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

// With those of its variables and files. Nothing if the variables use quoting.
std::optional<std::vector<std::string>> all_nvcc_arguments(
    const std::vector<std::string>& arguments, const Variables& variables) {
  auto all = split_options(variables.get("NVCC_PREPEND_FLAGS").value_or(""));
  const auto after = split_options(variables.get("NVCC_APPEND_FLAGS").value_or(""));
  if (!all || !after) return std::nullopt;
  all->insert(all->end(), arguments.begin(), arguments.end());
  all->insert(all->end(), after->begin(), after->end());
  return expand_options_files(*all, nvcc_options_files);
}

class Nvcc final : public Driver {
 public:
  GpuTargets targets(const std::vector<std::string>& arguments,
                     const Variables& variables) const override {
    const auto all = all_nvcc_arguments(arguments, variables);
    GpuTargets found = all ? nvcc_targets(*all) : GpuTargets();
    found.absorbed_variables = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"};
    // Without a target, it may be compiling or linking for the CPU alone.
    found.can_change &=
        !found.targets.empty() || found.takes_any ||
        std::ranges::any_of(found.other_arguments, [](const std::string& word) {
          return word.ends_with(".cu") || is_one_of(word, "cu -x=cu --x=cu -dlink --device-link");
        });
    return found;
  }

  Invocation parse(const std::vector<std::string>& arguments,
                   const Variables& variables) const override {
    const auto all = all_nvcc_arguments(arguments, variables);
    Invocation call = parse_nvcc_options(all.value_or(arguments));
    if (!all) call.refuse("nvcc's flag variables use quoting");
    const bool is_cuda = call.language.empty() ? call.compiles() && call.sources[0].ends_with(".cu")
                                               : call.language == "cu";
    complete(call, is_cuda, variables);
    return call;
  }

  // Their flags are among its words now.
  void adapt(Request& request) const override {
    request.variables.unset("NVCC_PREPEND_FLAGS");
    request.variables.unset("NVCC_APPEND_FLAGS");
  }

  bool reads(const std::string& variable, const Invocation& /*invocation*/) const override {
    return steers_nvcc(variable);
  }

  std::unique_ptr<Compilation> plan(const CompileContext& context) const override {
    return plan_nvcc(context);
  }

  std::vector<std::string> plain_command(const Request& request,
                                         const fs::path& folder) const override {
    std::vector<std::string> host = {"gcc"};
    for (const Word& word : request.invocation.words) {
      for (const std::string& part : split(word.text, ',')) {
        if (contains(part, "-prefix-map=")) host.push_back(part.substr(part.find("-f")));
      }
    }
    add_prefix_maps(request.view, dialect_behind_nvcc(request), host);
    std::vector<std::string> argv = host_command(request);
    // nvcc splits the value at commas, and hands it to a shell.
    for (const std::string& option : std::span(host).subspan(1))
      argv.insert(argv.end(), {"-Xcompiler", format("\"{}\"", shell_quote(option))});
    argv.insert(argv.end(), {"--keep", "--keep-dir", folder});
    return argv;
  }

  void ask_for_sections(Invocation& invocation, bool optimised) const override {
    Invocation host;
    host_driver("gcc", "gcc").ask_for_sections(host, optimised);
    for (const Word& word : host.words)
      invocation.words.insert(invocation.words.end(), {{"-Xcompiler"}, word});
    if (!optimised) invocation.words.push_back({"-O0"});
  }

  std::string difference(const Request& request, const KeptObject& ours,
                         const KeptObject& plain) const override {
    NvccFiles our_files(ours.folder);
    const NvccFiles plain_files(plain.folder);
    if (request.invocation.phase == "-ptx") our_files.ptx = {ours.bytes};
    std::string text = difference_of_ptx(our_files.ptx, our_files.module_id, plain_files.ptx,
                                         plain_files.module_id, request.view);
    if (!text.empty() || !is_one_of(request.invocation.phase, "-c -dc -dw")) return text;
    return difference_of_objects({ours.bytes, our_files.module_id},
                                 {plain.bytes, plain_files.module_id}, Fatbins::ignored);
  }
};

}  // namespace

const Driver& nvcc_driver() {
  static const Nvcc driver;
  return driver;
}

}  // namespace kw::cc
