#include "compile/drivers/invocation.h"

#include <algorithm>

#include "base/text.h"
#include "compile/drivers/depfile.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

constexpr std::string_view cached_extensions = ".c .cc .cp .cpp .cxx .c++ .C .CPP .cu";
constexpr std::string_view other_extensions = ".s .S .sx .i .ii .h .hpp .hip .m .mm .ptx .cppm";

// The options files that `arguments[at]` names, and how many arguments that takes.
std::pair<std::vector<std::string>, std::size_t> options_files(
    CompilerFamily family, const std::vector<std::string>& arguments, std::size_t at) {
  std::string_view word = arguments[at];
  if (family != CompilerFamily::nvcc) {
    if (consume(word, "@")) return {{std::string(word)}, 1};
  } else if (consume(word, "--options-file") || consume(word, "-optf")) {
    if (consume(word, "=")) return {split(word, ','), 1};
    if (word.empty() && at + 1 < arguments.size()) return {split(arguments[at + 1], ','), 2};
  }
  return {};
}

// A file that cannot be read for certain stays as it is, and is then refused as an option.
std::vector<std::string> expand_options_files(CompilerFamily family,
                                              const std::vector<std::string>& arguments,
                                              int depth = 0) {
  std::vector<std::string> expanded;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const auto [files, taken] = options_files(family, arguments, at);
    std::vector<std::string> inner;
    bool readable = taken > 0 && depth < 8;
    for (const std::string& file : files) {
      const auto text = is_file(file) ? try_read_file(file) : std::nullopt;
      const auto words = text ? split_options(*text) : std::nullopt;
      readable = readable && words;
      if (words) inner.insert(inner.end(), words->begin(), words->end());
    }
    if (!readable) {
      expanded.push_back(arguments[at]);
      continue;
    }
    inner = expand_options_files(family, inner, depth + 1);
    expanded.insert(expanded.end(), inner.begin(), inner.end());
    at += taken - 1;
  }
  return expanded;
}

Invocation parse_nvcc(std::vector<std::string> arguments, const Variables& variables) {
  const auto before = split_options(variables.get("NVCC_PREPEND_FLAGS").value_or(""));
  const auto after = split_options(variables.get("NVCC_APPEND_FLAGS").value_or(""));
  if (before) arguments.insert(arguments.begin(), before->begin(), before->end());
  if (after) arguments.insert(arguments.end(), after->begin(), after->end());
  Invocation invocation = parse_nvcc_options(expand_options_files(CompilerFamily::nvcc, arguments));
  if (!before || !after) invocation.refuse("nvcc's flag variables use quoting");
  return invocation;
}

// The launcher writes an output by renaming, which would replace a link or a device.
bool can_replace(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  return path != "-" && (!fs::exists(status) || fs::is_regular_file(status)) &&
         (!path.has_parent_path() || is_folder(path.parent_path()));
}

void fill_in_outputs(Invocation& invocation) {
  if (invocation.output.empty()) {
    const bool object = is_one_of(invocation.phase, "-c -dc -dw");
    invocation.output = fs::path(invocation.sources[0])
                            .filename()
                            .replace_extension(object ? "o" : invocation.phase.substr(1));
  }
  DepfileRequest& depfile = invocation.depfile;
  if (!depfile.wanted && (!depfile.file.empty() || !depfile.targets.empty())) {
    invocation.refuse("dependency options come without -MD");
  }
  if (depfile.file.empty()) depfile.file = fs::path(invocation.output).replace_extension("d");
  if (depfile.targets.empty()) depfile.targets = {escape_for_make(invocation.output)};
  if (!can_replace(invocation.output) || (depfile.wanted && !can_replace(depfile.file))) {
    invocation.refuse("an output is not a plain file");
  }
}

void check_source(Invocation& invocation, CompilerFamily family) {
  const fs::path source = invocation.sources[0];
  const std::string extension = source.extension();
  const bool known = invocation.language.empty()
                         ? is_one_of(extension, cached_extensions) &&
                               (extension != ".cu" || family == CompilerFamily::nvcc)
                         : is_one_of(invocation.language, "c c++ cu");
  if (!known && !(invocation.is_hip() && family == CompilerFamily::clang)) {
    invocation.refuse("the language is not C, C++, HIP or nvcc's CUDA");
  }
  if (!is_file(source)) invocation.refuse("the source is not a plain file");
}

}  // namespace

bool Invocation::is_hip() const {
  return language.empty() ? !sources.empty() && sources[0].ends_with(".hip") : language == "hip";
}

std::vector<std::string> Invocation::arguments() const {
  std::vector<std::string> texts(words.size());
  std::ranges::transform(words, texts.begin(), &Word::text);
  return texts;
}

std::vector<std::string> Invocation::paths_of(std::string_view option) const {
  std::vector<std::string> paths;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const Word& word = words[at];
    if (!word.has_path()) continue;
    if (word.path_at == 0 ? words[at - 1].text == option
                          : std::string_view(word.text).substr(0, word.path_at) == option) {
      paths.emplace_back(word.path());
    }
  }
  return paths;
}

void Invocation::refuse(std::string reason) {
  if (refusal.empty()) refusal = std::move(reason);
}

void add_operand(Invocation& invocation, const std::string& operand) {
  const std::string extension = fs::path(operand).extension();
  const bool is_device = operand.starts_with("/dev/") && !operand.starts_with("/dev/shm/");
  if (operand == "-" || is_device || operand.starts_with("/proc/")) {
    invocation.is_query = true;  // It may read our stdin.
  } else if (operand.starts_with('@')) {
    invocation.refuse("an options file cannot be read for certain");
  } else if (!invocation.language.empty() || is_one_of(extension, cached_extensions) ||
             is_one_of(extension, other_extensions)) {
    invocation.sources.push_back(operand);
  } else {
    invocation.refuse("it has inputs for the linker");
  }
}

Invocation parse_invocation(CompilerFamily family, const std::vector<std::string>& arguments,
                            const Variables& variables) {
  Invocation invocation = family == CompilerFamily::nvcc
                              ? parse_nvcc(arguments, variables)
                              : parse_host_options(expand_options_files(family, arguments));
  if (!invocation.compiles()) return invocation;
  if (family == CompilerFamily::unknown) {
    invocation.refusal = "the compiler is not nvcc, hipcc, gcc or clang";
  }
  if (invocation.phase.empty()) invocation.refuse("it compiles and links in one call");
  if (invocation.sources.size() > 1) invocation.refuse("it has several sources");
  for (const char* name : {"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "CCC_OVERRIDE_OPTIONS"}) {
    if (variables.get(name)) invocation.refuse(format("{} is set", name));
  }
  check_source(invocation, family);
  if (invocation.refusal.empty()) fill_in_outputs(invocation);
  return invocation;
}

void unify_python_flags(Invocation& invocation, CompilerFamily family) {
  const auto wraps = [](const Word& word) {
    return word.text == "-fwrapv" || word.text == "-fno-strict-overflow";
  };
  const auto interferes = [&](const Word& word) {
    return word.text.starts_with("-f") && !wraps(word) &&
           (contains(word.text, "rapv") || contains(word.text, "overflow") ||
            contains(word.text, "sanitize"));
  };
  std::vector<Word>& words = invocation.words;
  if (family == CompilerFamily::nvcc || std::ranges::any_of(words, interferes)) return;
  if (std::erase_if(words, wraps) == 0) return;
  // clang would warn that one of the two is unused; gcc before 8 needs both.
  if (family == CompilerFamily::gcc) words.push_back({"-fwrapv"});
  words.push_back({"-fno-strict-overflow"});
}

}  // namespace kw::cc
