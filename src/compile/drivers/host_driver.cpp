// gcc, clang, hipcc and the GPU vendors' Clangs, each of which compiles in one step.
#include <algorithm>

#include "base/terminal.h"
#include "base/text.h"
#include "compile/drivers/compilation.h"
#include "compile/request/prefix_maps.h"
#include "compile/verify/object_match.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

constexpr Dialect gcc_dialect{
    // Before gcc 8, both are needed.
    .wrapping = "-fwrapv -fno-strict-overflow",
    // It would resolve the links in a system header's path, if that is shorter in this cell.
    .renaming = "-fno-canonical-system-headers",
    .sections = "-ffunction-sections -fdata-sections -g0 -fno-lto -w -fmerge-constants",
    // -O0 pads code by its place in the text, which a macro blurs. And the cleanup around a call
    // would be dropped if gcc has seen by then that nothing is thrown.
    .unoptimised = "-Og -fno-inline -fnon-call-exceptions",
    .is_gcc = true};
constexpr Dialect clang_dialect{
    .wrapping = "-fno-strict-overflow",
    // It would expand its own macros again, can no longer tell what came from one, and has no use
    // for -I.
    .from_text =
        "-Xclang -undef -Qunused-arguments -Wno-parentheses-equality -Wno-self-assign "
        "-Wno-unused-value -Wno-gnu-line-marker -Wno-unknown-warning-option",
    .sections = "-ffunction-sections -fdata-sections -g0 -fno-lto -w"};

std::vector<std::string> all_host_arguments(const std::vector<std::string>& arguments) {
  return expand_options_files(arguments, [](const auto& words, std::size_t at) {
    return words[at].starts_with('@') ? OptionsFiles({words[at].substr(1)}, 1) : OptionsFiles();
  });
}

void add_options(Invocation& invocation, std::string_view options) {
  for (const std::string& option : split_any(options, " ")) invocation.words.push_back({option});
}

// Pythons differ in how sysconfig's CFLAGS ask for signed overflow to wrap. Gives all one spelling,
// which promises the code no less than either.
void unify_python_flags(Invocation& invocation, const Dialect& dialect) {
  const auto wraps = [](const Word& word) { return is_one_of(word.text, gcc_dialect.wrapping); };
  const auto interferes = [&](const Word& word) {
    return word.text.starts_with("-f") && !wraps(word) &&
           contains_one_of(word.text, "rapv overflow sanitize");
  };
  if (std::ranges::none_of(invocation.words, interferes) &&
      std::erase_if(invocation.words, wraps) > 0)
    add_options(invocation, dialect.wrapping);
}

// Only HIP's is known to take the launcher's options, and its own preprocessed text.
class HostCompilation final : public Compilation {
 public:
  explicit HostCompilation(const CompileContext& context)
      : context_(context),
        is_untried_(!context.request.invocation.offloads_to()->steered_by.empty()) {}

  Compiled run(const Stages& stages) const override {
    Compiled compiled = run_host_compiler(context_, stages);
    if (is_untried_ && compiled.exit_code != 0) throw Error("it fails with the launcher's options");
    return compiled;
  }
  std::string text_obstacle() const override {
    return is_untried_ ? "its compiler is not known to take preprocessed text" : "";
  }

 private:
  const CompileContext& context_;
  bool is_untried_;
};

class HostDriver : public Driver {
 public:
  explicit HostDriver(const Dialect* dialect) : dialect_(dialect) {}

  const Dialect* dialect() const override { return dialect_; }

  GpuTargets targets(const std::vector<std::string>& arguments,
                     const Variables& /*variables*/) const override {
    if (dialect_ == &gcc_dialect) return {};
    const std::vector<std::string> all = all_host_arguments(arguments);
    const Invocation invocation = parse_host_options(all);
    const auto is_device_source = [](const fs::path& source) {
      return Vendor::with(&VendorFacts::suffixes, source.extension().native()).is_gpu();
    };
    return clang_targets(all, Vendor::with(&VendorFacts::language, invocation.language).is_gpu() ||
                                  std::ranges::any_of(invocation.sources, is_device_source));
  }

  Invocation parse(const std::vector<std::string>& arguments,
                   const Variables& variables) const override {
    Invocation invocation = parse_host_options(all_host_arguments(arguments));
    if (dialect_ == nullptr)
      invocation.refusal = "the compiler is not gcc, clang or a GPU vendor's";
    complete(invocation, dialect_ == &clang_dialect && invocation.offloads_to().is_gpu(),
             variables);
    return invocation;
  }

  void adapt(Request& request) const override {
    std::vector<Word>& words = request.invocation.words;
    if (request.settings.cell && dialect_ != nullptr)
      unify_python_flags(request.invocation, *dialect_);
    // The compiler writes to a pipe, and would drop its colours. The user's own option wins.
    if (!request.settings.cell && uses_colour(Stream::err))
      words.insert(words.begin(), {"-fdiagnostics-color=always"});
  }

  bool reads(const std::string& variable, const Invocation& invocation) const override {
    if (dialect_ != &clang_dialect) return false;
    const Vendor vendor = invocation.offloads_to();
    return vendor->language == "hip" ? is_one_of(variable, "ROCM_PATH HIP_PATH HIP_DEVICE_LIB_PATH")
                                     : matches_any(vendor->steered_by, variable);
  }

  std::unique_ptr<Compilation> plan(const CompileContext& context) const override {
    return std::make_unique<HostCompilation>(context);
  }

  std::vector<std::string> plain_command(const Request& request,
                                         const fs::path& /*folder*/) const override {
    std::vector<std::string> argv = host_command(request);
    add_prefix_maps(request.view, dialect_, argv);
    return argv;
  }

  void ask_for_sections(Invocation& invocation, bool optimised) const override {
    add_options(invocation,
                format("{} {}", dialect_->sections, optimised ? "" : dialect_->unoptimised));
  }

  std::string difference(const Request& /*request*/, const KeptObject& ours,
                         const KeptObject& plain) const override {
    return difference_of_objects({ours.bytes}, {plain.bytes}, Fatbins::compared);
  }

 private:
  const Dialect* dialect_;
};

// What such a compiler adds to plain C++, and from which variables, is not known.
class VendorClang final : public HostDriver {
 public:
  VendorClang() : HostDriver(&clang_dialect) {}

  Invocation parse(const std::vector<std::string>& arguments,
                   const Variables& variables) const override {
    Invocation invocation = HostDriver::parse(arguments, variables);
    if (invocation.offloads_to()->steered_by.empty())
      invocation.refuse("it is not in the compiler's own language");
    return invocation;
  }
};

// It only puts a command line for clang together. It is asked for that on every call, so that
// whatever it reads on the way counts.
class Hipcc final : public HostDriver {
 public:
  Hipcc() : HostDriver(nullptr) {}

  std::vector<std::string> command_behind(const std::vector<std::string>& command,
                                          const Variables& variables) const override {
    // With HIP_PLATFORM=nvidia it would start nvcc, which has no dry run by this name.
    if (std::ranges::count(command, "-c") == 0 || std::ranges::count(command, "-###") > 0 ||
        variables.get("HIPCC_VERBOSE") || variables.get("HIP_PLATFORM").value_or("amd") != "amd") {
      return {};
    }
    Process question{.argv = command, .variables = variables, .changes = {{"HIPCC_VERBOSE", "1"}}};
    question.argv.insert(question.argv.begin() + 1, "-###");
    const ProcessResult result = run_process(question);
    const std::vector<std::string> lines = split_lines(result.out);
    std::string_view line = lines.size() == 1 ? std::string_view(lines[0]) : "";
    if (!result.ok() || !consume(line, "hipcc-cmd: ")) return {};
    std::vector<std::string> words =
        split_shell_command(replace_all(line, " -###", " ")).value_or(std::vector<std::string>());
    std::erase(words, "-###");
    const bool is_clang = !words.empty() && is_executable(words[0]) &&
                          find_compiler(words[0], "").driver->dialect() == &clang_dialect;
    return is_clang ? words : std::vector<std::string>();
  }
};

}  // namespace

const Driver& host_driver(const std::string& called, const std::string& real) {
  static const HostDriver gcc(&gcc_dialect);
  static const HostDriver clang(&clang_dialect);
  static const HostDriver unknown(nullptr);
  static const VendorClang of_vendor;
  static const Hipcc hipcc;
  if (called == "hipcc") return hipcc;
  if (is_host_compiler_name(called) ||
      Vendor::with(&VendorFacts::compiler, called)->steered_by.empty()) {
    // amdclang and amdclang++ are links to amdllvm, which starts the clang beside it.
    if (real == "amdllvm") return clang;
    return !is_host_compiler_name(real) ? unknown : contains(real, "clang") ? clang : gcc;
  }
  return of_vendor;
}

}  // namespace kw::cc
