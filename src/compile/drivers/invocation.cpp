#include "compile/drivers/invocation.h"

#include "base/text.h"
#include "compile/drivers/depfile.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

constexpr std::string_view cached_extensions = ".c .cc .cp .cpp .cxx .c++ .C .CPP";
constexpr std::string_view other_extensions = ".s .S .sx .i .ii .h .hpp .m .mm .ptx .cppm";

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

}  // namespace

std::vector<std::string> expand_options_files(
    const std::vector<std::string>& arguments,
    const std::function<OptionsFiles(const std::vector<std::string>&, std::size_t)>& files_at,
    int depth) {
  std::vector<std::string> expanded;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const auto [files, taken] = files_at(arguments, at);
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
    inner = expand_options_files(inner, files_at, depth + 1);
    expanded.insert(expanded.end(), inner.begin(), inner.end());
    at += taken - 1;
  }
  return expanded;
}

Vendor Invocation::offloads_to() const {
  const std::string suffix = sources.empty() ? "" : fs::path(sources[0]).extension();
  if (language.empty() ? is_one_of(suffix, cached_extensions) : is_one_of(language, "c c++"))
    return {};
  const Vendor vendor = language.empty() ? Vendor::with(&VendorFacts::suffixes, suffix)
                                         : Vendor::with(&VendorFacts::language, language);
  const bool is_header = language.empty() && vendor.is_gpu() && suffix != vendor->suffixes[0];
  return vendor.is_cuda() || is_header ? Vendor() : vendor;
}

std::vector<std::string> Invocation::arguments() const {
  return collect(words, &Word::text);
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
             is_one_of(extension, other_extensions) ||
             Vendor::with(&VendorFacts::suffixes, extension).is_gpu()) {
    invocation.sources.push_back(operand);
  } else {
    invocation.refuse("it has inputs for the linker");
  }
}

void complete(Invocation& invocation, bool is_own_language, const Variables& variables) {
  if (!invocation.compiles()) return;
  if (invocation.phase.empty()) invocation.refuse("it compiles and links in one call");
  if (invocation.sources.size() > 1) invocation.refuse("it has several sources");
  for (const char* name : {"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "CCC_OVERRIDE_OPTIONS"}) {
    if (variables.get(name)) invocation.refuse(format("{} is set", name));
  }
  const fs::path source = invocation.sources[0];
  const bool is_known = invocation.language.empty()
                            ? is_one_of(source.extension().native(), cached_extensions)
                            : is_one_of(invocation.language, "c c++");
  if (!is_known && !is_own_language)
    invocation.refuse("the language is not C, C++ or this compiler's own for GPUs");
  if (!is_file(source)) invocation.refuse("the source is not a plain file");
  if (invocation.refusal.empty()) fill_in_outputs(invocation);
}

}  // namespace kw::cc
