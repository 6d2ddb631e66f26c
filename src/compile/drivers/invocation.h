// A compiler's command line, taken apart. The options themselves are tables in host_options.cpp
// and nvcc_options.cpp; one that neither table knows makes the call run uncached.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/variables.h"
#include "compile/drivers/compiler.h"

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
  bool is_hip() const;
  std::vector<std::string> arguments() const;
  // The values given to a path option such as -I, in either of gcc's spellings.
  std::vector<std::string> paths_of(std::string_view option) const;
  void refuse(std::string reason);
};

// Reads options files, and for nvcc NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS.
Invocation parse_invocation(CompilerFamily family, const std::vector<std::string>& arguments,
                            const Variables& variables);
// These only sort the arguments; parse_invocation() also fills in defaults and checks the whole.
Invocation parse_host_options(const std::vector<std::string>& arguments);
Invocation parse_nvcc_options(const std::vector<std::string>& arguments);

// Sorts an argument that is no option: a source, or an input of the linker.
void add_operand(Invocation& invocation, const std::string& operand);

// Pythons differ in how sysconfig's CFLAGS ask for signed overflow to wrap. Gives all one
// spelling, which promises the code no less than either.
void unify_python_flags(Invocation& invocation, CompilerFamily family);

}  // namespace kw::cc
