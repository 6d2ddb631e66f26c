// The options of nvcc that the launcher understands. Those for the host compiler are judged later,
// where they turn up in nvcc's steps.
#include <array>
#include <optional>

#include "base/text.h"
#include "compile/drivers/invocation.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

enum class OptionKind : std::uint8_t {
  // Without a value.
  plain,
  query,
  phase,
  depfile,
  // With one.
  value,
  path,
  host_compiler,
  gpu,
  tool_options,
  language,
  output,
  depfile_name,
  depfile_target,
  threads,
  refused,
};

struct Row {
  OptionKind kind;
  // Without dashes. nvcc has a long and a short name for most.
  std::string_view names;
};

constexpr std::array<Row, 15> table = {{
    {OptionKind::plain,
     "g debug G device-debug lineinfo generate-line-info pg profile dlto dlink-time-opt lto "
     "gen-opt-lto noeh no-exceptions shared m64 expt-relaxed-constexpr extended-lambda "
     "expt-extended-lambda nohdinitlist no-host-device-initializer-list nohdmoveforward "
     "no-host-device-move-forward allow-unsupported-compiler forward-unknown-to-host-compiler "
     "forward-unknown-to-host-linker forward-unknown-opts use_fast_math w disable-warnings "
     "extra-device-vectorization keep-device-functions restrict Wreorder Wdefault-stream-launch "
     "Wmissing-launch-bounds Wext-lambda-captures-this Wno-deprecated-declarations res-usage "
     "Wno-deprecated-gpu-targets resource-usage ewp extensible-whole-program no-compress err-no "
     "display-error-number no-err-no no-display-error-number no-align-double nodlink "
     "no-device-link source-in-ptx src-in-ptx"},
    {OptionKind::query,
     "E preprocess M generate-dependencies MM generate-nonsystem-dependencies V version h help "
     "dryrun code-ls list-gpu-code arch-ls list-gpu-arch"},
    {OptionKind::phase, "c compile dc device-c dw device-w ptx cubin fatbin"},
    {OptionKind::depfile,
     "MD generate-dependencies-with-compile MMD generate-nonsystem-dependencies-with-compile MP "
     "generate-dependency-targets"},
    {OptionKind::value,
     "D define-macro U undefine-macro l library O optimize std m machine Xcompiler "
     "compiler-options Xlinker linker-options Xnvlink nvlink-options rdc relocatable-device-code "
     "maxrregcount ftz prec-div prec-sqrt fmad default-stream Werror diag-error diag-suppress "
     "diag-warn cudart cudadevrt target-dir target-directory dopt Ofc Ofast-compile opt-info "
     "optimization-info ftemplate-backtrace-limit ftemplate-depth static-global-template-stub "
     "device-entity-has-hidden-visibility split-compile split-compile-extended brief-diag "
     "brief-diagnostics jtd jump-table-density device-stack-protector compress-mode frandom-seed "
     "e entries"},
    {OptionKind::path, "I include-path isystem system-include include pre-include L library-path"},
    {OptionKind::host_compiler, "ccbin compiler-bindir"},
    {OptionKind::gpu, "arch gpu-architecture code gpu-code gencode generate-code"},
    {OptionKind::tool_options, "Xptxas ptxas-options Xcudafe Xcicc Xfatbin"},
    {OptionKind::language, "x"},
    {OptionKind::output, "o output-file"},
    {OptionKind::depfile_name, "MF dependency-output"},
    {OptionKind::depfile_target, "MT dependency-target-name"},
    {OptionKind::threads, "t threads"},
    {OptionKind::refused,
     "keep-dir odir output-directory optf options-file time fdevice-time-trace ldir "
     "libdevice-directory"},
}};

struct NvccOption {
  OptionKind kind;
  std::string_view name;
  // Where a value that is joined on starts.
  std::size_t value_at = std::string::npos;
};

std::optional<NvccOption> look_up(std::string_view argument) {
  const std::size_t start = argument.starts_with("--") ? 2 : 1;
  const std::size_t equals = argument.find('=');
  const std::string_view name = argument.substr(start, equals - start);
  for (const Row& row : table) {
    if (!is_one_of(name, row.names)) continue;
    if (equals == std::string::npos) return NvccOption{row.kind, name};
    if (row.kind >= OptionKind::value) return NvccOption{row.kind, name, equals + 1};
  }
  // One letter needs nothing between it and its value.
  const std::string_view letter = argument.substr(1, 1);
  if (is_one_of(letter, "I L")) return NvccOption{OptionKind::path, letter, 2};
  if (is_one_of(letter, "D U O")) return NvccOption{OptionKind::value, letter, 2};
  if (letter == "t" && parse_number(argument.substr(2))) {
    return NvccOption{OptionKind::threads, letter, 2};
  }
  return std::nullopt;
}

// Options of the device tools that name no file, and write none.
bool stays_in_process(std::string_view options) {
  return options.find_first_of("./@\\\"'") == std::string_view::npos &&
         !contains_one_of(options, "file optf controls knobs time keep src source");
}

void take_nvcc_switch(Invocation& invocation, const NvccOption& option,
                      const std::string& argument) {
  if (option.kind == OptionKind::plain) {
    invocation.words.push_back({argument});
  } else if (option.kind == OptionKind::query) {
    invocation.is_query = true;
  } else if (option.kind == OptionKind::phase) {
    std::string phase = "-" + replace_all(replace_all(option.name, "compile", "c"), "device-", "d");
    if (!invocation.phase.empty() && invocation.phase != phase) {
      // CMake writes `-dc -c`.
      if (!is_one_of(invocation.phase + phase, "-dc-c -c-dc"))
        invocation.refuse("it has two phases");
      phase = "-dc";
    }
    invocation.phase = phase;
  } else if (is_one_of(option.name, "MP generate-dependency-targets")) {
    invocation.depfile.phony_targets = true;
  } else {
    invocation.depfile.wanted = true;
    invocation.depfile.system_headers |=
        is_one_of(option.name, "MD generate-dependencies-with-compile");
  }
}

void take_nvcc_value(Invocation& invocation, const NvccOption& option, const std::string& argument,
                     std::string value) {
  switch (option.kind) {
    case OptionKind::output:
      invocation.output = value;
      return;
    case OptionKind::depfile_name:
      invocation.depfile.file = value;
      return;
    case OptionKind::depfile_target:
      invocation.depfile.targets = {value};
      return;
    case OptionKind::threads:
      if (!parse_number(value)) invocation.refuse("--threads is not a number");
      invocation.threads = static_cast<unsigned>(parse_number(value).value_or(1));
      return;
    case OptionKind::language:
      invocation.language = value;
      break;
    case OptionKind::host_compiler:
      value = behind_shim(value);
      break;
    case OptionKind::gpu:
      if (contains(value, "native")) invocation.refuse("-arch=native depends on this host's GPU");
      break;
    default:
      break;
  }
  if (option.kind == OptionKind::refused ||
      (option.kind == OptionKind::tool_options && !stays_in_process(value))) {
    invocation.refuse(format("it has the option {}", split(argument, '=')[0]));
  }
  const bool separate = option.value_at == std::string::npos;
  const bool gpu = option.kind == OptionKind::gpu;
  if (separate) invocation.words.push_back({.text = argument, .selects_gpu = gpu});
  Word word{.text = separate ? "" : argument.substr(0, option.value_at), .selects_gpu = gpu};
  if (option.kind == OptionKind::path || option.kind == OptionKind::host_compiler) {
    word.path_at = word.text.size();
  }
  word.text += value;
  constexpr std::string_view map = "-prefix-map=";
  const std::size_t at = word.text.find(map);
  // Only where no other option can follow it.
  if (is_one_of(option.name, "Xcompiler compiler-options") && at != std::string::npos &&
      word.text.find_first_of(", \t\\\"'", at) == std::string::npos && word.text.find('/') >= at) {
    word.path_at = at + map.size();
  }
  invocation.words.push_back(word);
}

}  // namespace

Invocation parse_nvcc_options(const std::vector<std::string>& arguments) {
  Invocation invocation;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string& argument = arguments[at];
    if (!argument.starts_with('-') || argument == "-") {
      add_operand(invocation, argument);
      continue;
    }
    const auto option = look_up(argument);
    if (option && option->kind < OptionKind::value) {
      take_nvcc_switch(invocation, *option, argument);
    } else if (option && option->value_at != std::string::npos) {
      take_nvcc_value(invocation, *option, argument, argument.substr(option->value_at));
    } else if (option && at + 1 < arguments.size()) {
      take_nvcc_value(invocation, *option, argument, arguments[++at]);
    } else if (!option && starts_with_one_of(argument, "-W -f -m -pthread") &&
               !contains_one_of(argument, "/ device") &&
               parse_host_options({argument}).refusal.empty()) {
      // CMake lets nvcc forward what it does not know to the host compiler.
      invocation.words.push_back({argument});
    } else {
      invocation.refuse(format("it has the option {}", split(argument, '=')[0]));
    }
  }
  return invocation;
}

}  // namespace kw::cc
