// What differs between compilers. The rest of the launcher knows none of them by name.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compile/aim/gpu_targets.h"
#include "compile/drivers/invocation.h"

namespace kw::cc {

struct Request;
struct CompileContext;
class Compilation;

// How gcc and the Clangs differ. The lists are options, with spaces between.
struct Dialect {
  // Make signed overflow wrap.
  std::string_view wrapping;
  // Go with prefix maps.
  std::string_view renaming;
  // For compiling preprocessed text.
  std::string_view from_text;
  // Put each function and variable in a section of its own.
  std::string_view sections;
  // Leave nothing to an optimiser's choice, or to the order of instantiation.
  std::string_view unoptimised = "-O0";
  bool is_gcc = false;
};

// An object, and the folder in which its compile has left its intermediate files.
struct KeptObject {
  std::string bytes;
  fs::path folder;
};

class Driver {
 public:
  virtual ~Driver() = default;

  // nullptr for a compiler that is neither gcc nor a Clang.
  virtual const Dialect* dialect() const { return nullptr; }
  // For one that only puts another compiler's command together. Empty otherwise.
  virtual std::vector<std::string> command_behind(const std::vector<std::string>& /*command*/,
                                                  const Variables& /*variables*/) const {
    return {};
  }
  // These two read options files too.
  virtual GpuTargets targets(const std::vector<std::string>& arguments,
                             const Variables& variables) const = 0;
  virtual Invocation parse(const std::vector<std::string>& arguments,
                           const Variables& variables) const = 0;
  // Turns the call as it was typed into the one that the launcher runs.
  virtual void adapt(Request& request) const = 0;
  // Whether the variable can change what it makes, beyond those that every compiler reads.
  virtual bool reads(const std::string& variable, const Invocation& invocation) const = 0;
  // Turns the request into steps. Throws, with the reason, when the call has to run unchanged.
  virtual std::unique_ptr<Compilation> plan(const CompileContext& context) const = 0;

  // For --verify-cache: the real compiler's own command, without its phase and its files. It
  // records stable paths, and keeps in `folder` what difference() needs.
  virtual std::vector<std::string> plain_command(const Request& request,
                                                 const fs::path& folder) const = 0;
  // Asks for host code in which each function and variable has its own section.
  virtual void ask_for_sections(Invocation& invocation, bool optimised) const = 0;
  // Empty if the two hold the same program.
  virtual std::string difference(const Request& request, const KeptObject& ours,
                                 const KeptObject& plain) const = 0;
};

const Driver& nvcc_driver();
// gcc, a Clang, hipcc, or a GPU vendor's Clang, by the name that it is called by and that of its
// file. For any other program, one that refuses every compile.
const Driver& host_driver(const std::string& called, const std::string& real);

}  // namespace kw::cc
