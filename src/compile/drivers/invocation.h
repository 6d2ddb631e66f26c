// A compiler's command line, taken apart. The options themselves are tables in host_options.cpp
// and nvcc_options.cpp; one that neither table knows makes the call run uncached.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/variables.h"
#include "model/gpu/vendor.h"

namespace kw::cc {

// An argument that is passed on to the compiler.
struct Word {
  std::string text;
  // Where a path starts in it, if it ends in one.
  std::size_t path_at = std::string::npos;
  // It only chooses GPU architectures.
  bool selects_gpu = false;

  bool has_path() const { return path_at != std::string::npos; }
  std::string_view path() const { return std::string_view(text).substr(path_at); }
};

struct DepfileRequest {
  bool wanted = false;
  bool system_headers = false;
  bool phony_targets = false;
  std::string file;
  // As they are to be written.
  std::vector<std::string> targets;
};

struct Invocation {
  // It only preprocesses, or asks the compiler a question.
  bool is_query = false;
  // The first reason why it cannot be cached; empty if there is none.
  std::string refusal;
  // "-c", or what nvcc has in its place; empty if the call links.
  std::string phase;
  std::vector<std::string> sources;
  std::string output;
  // The value of -x.
  std::string language;
  // All but the phase, the source, the output, the dependency options and nvcc's --threads.
  std::vector<Word> words;
  DepfileRequest depfile;
  // nvcc's --threads; 0 is one a core.
  unsigned threads = 1;

  // False for links and queries, which are no business of the launcher.
  bool compiles() const { return !is_query && !sources.empty(); }
  // The GPU vendor in whose language a Clang compiles it; else the CPU.
  Vendor offloads_to() const;
  std::vector<std::string> arguments() const;
  // The values given to a path option such as -I, in either of gcc's spellings.
  std::vector<std::string> paths_of(std::string_view option) const;
  void refuse(std::string reason);
};

// The options files that `arguments[at]` names, and how many arguments that takes.
using OptionsFiles = std::pair<std::vector<std::string>, std::size_t>;
// A file that cannot be read for certain stays as it is, and is then refused as an option.
std::vector<std::string> expand_options_files(
    const std::vector<std::string>& arguments,
    const std::function<OptionsFiles(const std::vector<std::string>&, std::size_t)>& files_at,
    int depth = 0);
// These only sort the arguments.
Invocation parse_host_options(const std::vector<std::string>& arguments);
Invocation parse_nvcc_options(const std::vector<std::string>& arguments);

// Sorts an argument that is no option: a source, or an input of the linker.
void add_operand(Invocation& invocation, const std::string& operand);

// Fills in the defaults, and checks the whole. `is_own_language` is for one beyond C and C++.
void complete(Invocation& invocation, bool is_own_language, const Variables& variables);

}  // namespace kw::cc
