// The options of gcc and clang that the launcher understands.
#include <algorithm>

#include "base/text.h"
#include "compile/drivers/depfile.h"
#include "compile/drivers/invocation.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

// Their value is joined on, or is the next argument. Longer names come before their prefixes.
constexpr std::string_view path_options =
    "-isystem -iquote -idirafter -include -imacros -isysroot --sysroot= --sysroot -I -L -B "
    "--gcc-toolchain= -ffile-prefix-map= -fdebug-prefix-map= -fmacro-prefix-map= --rocm-path= "
    "--hip-path= --hip-device-lib-path= --rocm-device-lib-path=";
constexpr std::string_view value_options = "-D -U -l -x -target --param -Xlinker -o -MF -MT -MQ";
// These start as one of the above does, or take a value that must not be read as a source.
constexpr std::string_view refused_with_value =
    "-include-pch -isystem-after -Xclang -Xassembler -Xpreprocessor -mllvm -MJ -aux-info -dumpdir "
    "-dumpbase -iprefix -iwithprefix -wrapper";

constexpr std::string_view queries = "-E -M -MM -### --version -fsyntax-only";
constexpr std::string_view query_prefixes = "-dump -print- --print- --help";

constexpr std::string_view plain_options =
    "-w -pthread -pipe -ansi -shared -static -static-libgcc -static-libstdc++ -rdynamic -s -pie "
    "-no-pie -pg -nostdinc -nostdinc++ -nostdlib -Qunused-arguments -pedantic -pedantic-errors";
constexpr std::string_view plain_prefixes = "-O -g -W -m -f -std= --std= -stdlib= --target=";
// Within those: options that read or write further files, or whose output tells of this one run.
constexpr std::string_view refused_parts =
    "split-dwarf -gen- profile coverage -fdump stack-usage callgraph module plugin -report "
    "time-trace optimization-record -fopt-info branch-probabilities -frecord- command-line -fpch "
    "preprocessed directives-only compare-debug offload -fsycl -fcuda -fhip -fgpu -fdeps -fcrash "
    "-fembed -fanalyzer -ObjC";
// Any other -f option with a value may name a file.
constexpr std::string_view known_settings =
    "-fvisibility= -fsanitize= -fno-sanitize= -fsanitize-recover= -fno-sanitize-recover= -flto= "
    "-flto-partition= -fdiagnostics-color= -fdiagnostics-urls= -fmessage-length= -ftemplate- "
    "-fconstexpr- -fmax-errors= -ferror-limit= -fabi-version= -ffp-contract= -ffp-model= "
    "-fcf-protection= -fopenmp= -ftls-model= -frandom-seed= -fuse-ld= -falign- -finline-limit= "
    "-fexcess-precision= -ftrivial-auto-var-init= -fstrict-flex-arrays= -fzero-call-used-regs= "
    "-fvect-cost-model= -fbracket-depth= -fmacro-backtrace-limit= -fclang-abi-compat= "
    "-finput-charset= -fexec-charset=";

// clang's options for HIP.
constexpr std::string_view gpu_prefixes = "--offload-arch= --amdgpu-target= --cuda-gpu-arch=";
constexpr std::string_view hip_options =
    "-fgpu-rdc -fgpu-flush-denormals-to-zero -fcuda-flush-denormals-to-zero -fhip-new-launch-api "
    "-fgpu-approx-transcendentals --offload-compress --no-offload-compress --hip-link -nogpulib "
    "-fno-offload-uniform-block -foffload-uniform-block -nogpuinc --driver-mode=g++";
constexpr std::string_view hip_prefixes = "--hip-version= --gpu-max-threads-per-block=";

// The value of -mllvm, if it only tunes the code.
bool is_code_switch(const std::string& value) {
  const std::vector<std::string> parts = split(replace_all(value, "--", "-"), '=');
  if (contains_one_of(parts[0], "dump print debug file dir log stat remark time trace view path")) {
    return false;
  }
  if (parts.size() > 1) return is_one_of(parts[1], "true false") || parse_number(parts[1]);
  return starts_with_one_of(parts[0], "-amdgpu- -inline- -unroll- -enable- -disable- -greedy-");
}

bool is_harmless(std::string_view option) {
  const auto all_start_with = [](std::string_view pieces, std::string_view prefixes) {
    return std::ranges::all_of(split(pieces, ','), [&](const std::string& piece) {
      return starts_with_one_of(piece, prefixes);
    });
  };
  if (consume(option, "-Wp,")) return all_start_with(option, "-D -U");
  if (consume(option, "-Wa,")) return all_start_with(option, "-m --noexecstack");
  if (option.starts_with("-W")) return !contains(option, "mappings=");
  if (is_one_of(option, plain_options) || is_one_of(option, hip_options) ||
      starts_with_one_of(option, hip_prefixes)) {
    return true;
  }
  if (!starts_with_one_of(option, plain_prefixes) || contains_one_of(option, refused_parts)) {
    return false;
  }
  return !option.starts_with("-f") || !contains(option, "=") ||
         starts_with_one_of(option, known_settings);
}

// The option of `list` that `argument` starts with; empty if there is none.
std::string_view leading_option(std::string_view argument, std::string_view list) {
  for (const std::string& option : split(list, ' ')) {
    if (argument.starts_with(option)) return argument.substr(0, option.size());
  }
  return {};
}

// Whether the option is one that the launcher carries out itself.
bool take_switch(Invocation& invocation, const std::string& option) {
  if (option == "-c") {
    invocation.phase = option;
  } else if (option == "-MD" || option == "-MMD") {
    invocation.depfile.wanted = true;
    invocation.depfile.system_headers |= option == "-MD";
  } else if (option == "-MP") {
    invocation.depfile.phony_targets = true;
  } else if (is_one_of(option, queries) || starts_with_one_of(option, query_prefixes)) {
    invocation.is_query = true;
  } else {
    return false;
  }
  return true;
}

bool take_value(Invocation& invocation, std::string_view option, const std::string& value) {
  if (option == "-o") {
    invocation.output = value;
  } else if (option == "-MF") {
    invocation.depfile.file = value;
  } else if (option == "-MT" || option == "-MQ") {
    invocation.depfile.targets.push_back(option == "-MT" ? value : escape_for_make(value));
  } else {
    if (option == "-x") {
      if (!invocation.sources.empty()) invocation.refuse("-x comes after the source");
      invocation.language = value;
    }
    return false;
  }
  return true;
}

}  // namespace

Invocation parse_host_options(const std::vector<std::string>& arguments) {
  Invocation invocation;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string& argument = arguments[at];
    const std::string_view path_option = leading_option(argument, path_options);
    const std::string_view option =
        path_option.empty() ? leading_option(argument, value_options) : path_option;
    const bool separate = option == argument && !option.ends_with('=');

    if (!argument.starts_with('-') || argument == "-") {
      add_operand(invocation, argument);
    } else if (argument == "-mllvm" && at + 1 < arguments.size() &&
               is_code_switch(arguments[at + 1])) {
      invocation.words.push_back({argument});
      invocation.words.push_back({arguments[++at]});
    } else if (starts_with_one_of(argument, gpu_prefixes) && !contains(argument, "native")) {
      invocation.words.push_back({.text = argument, .selects_gpu = true});
    } else if (starts_with_one_of(argument, refused_with_value) || argument == "-I-" ||
               (separate && at + 1 == arguments.size())) {
      invocation.refuse(format("it has the option {}", split(argument, '=')[0]));
      if (is_one_of(argument, refused_with_value)) ++at;
    } else if (take_switch(invocation, argument)) {
      continue;
    } else if (!option.empty()) {
      const std::string value = separate ? arguments[++at] : argument.substr(option.size());
      if (take_value(invocation, option, value)) continue;
      if (separate) invocation.words.push_back({argument});
      invocation.words.push_back({separate ? value : argument});
      if (!path_option.empty()) invocation.words.back().path_at = separate ? 0 : option.size();
    } else if (is_harmless(argument)) {
      invocation.words.push_back({argument});
    } else {
      invocation.refuse(format("it has the option {}", split(argument, '=')[0]));
    }
  }
  // With OpenMP, these start passes that the launcher does not follow.
  if (std::ranges::any_of(invocation.words, &Word::selects_gpu) &&
      !invocation.offloads_to().is_gpu()) {
    invocation.refuse("it offloads a language that is no GPU vendor's");
  }
  return invocation;
}

}  // namespace kw::cc
