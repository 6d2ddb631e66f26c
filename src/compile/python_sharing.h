// Compiles a request that includes Python.h so that other Pythons can take the result: the whole
// object if it makes no use of Python, or else its device code.
#pragma once

#include <optional>
#include <string>

#include "compile/compilation.h"
#include "compile/python_use.h"

namespace kw::cc {

class PythonSharing {
 public:
  // `key` is the request's.
  PythonSharing(const Workshop& workshop, const Digest& key);

  // These preprocess the request, once.
  const Compiled& preprocessed();
  bool reads_python();
  // Nothing if the object is for this Python only.
  std::optional<Digest> python_free();

  // Any request can be compiled here.
  Compiled compile();
  // Stores the result of compile(), for other Pythons too as far as it serves them.
  void keep(const Compiled& compiled, const Derivation& derivation);
  // What other Pythons cannot share, and why. Empty if there is nothing to say.
  std::string explanation() const;

 private:
  const PythonUse& use();
  bool is_worth_judging() const;
  std::optional<Compiled> compile_without_bindings();
  Compiled compile_with_shared_device_code();

  const Workshop& workshop_;
  const Request& request_;
  const Digest key_;
  const Digest device_key_;
  std::optional<Compiled> preprocessed_;
  std::optional<PythonUse> use_;
  // Other Pythons wait for it while this one makes the device code.
  Store::Claim device_claim_;
  bool took_device_code_ = false;
};

}  // namespace kw::cc
