// Compiles a request that includes Python.h so that other Pythons can take the result: the whole
// object if it makes no use of Python, or else its device code. A file that reads nothing of torch
// is shared across torch versions in the same way, by its text.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compile/drivers/compilation.h"

namespace kw::cc {

class PythonSharing {
 public:
  // `key` is the request's.
  PythonSharing(const CompileContext& context, const Digest& key);

  // These preprocess the request, once.
  const Compiled& preprocessed();
  bool reads_python();
  // Whether another cell may have compiled the same text from another request.
  bool may_share_text();

  // Has the file compiled as it is written.
  void forbid(std::string obstacle);
  // The key of the text without the bindings; nothing if the object is for this Python only.
  // It waits for whoever compiles that text, and then has others wait in turn.
  std::optional<Digest> claim_text();
  std::optional<Digest> text_key() const { return object_.key; }

  // Any request can be compiled here.
  Compiled compile();
  // What other Pythons cannot share, and why. Empty if there is nothing to say.
  std::string explanation() const;

 private:
  // The passes of the preprocessor, as they are to be compiled.
  struct Texts {
    std::optional<Digest> key;
    std::vector<Pass> passes;
    std::string obstacle;
    // The obstacle is that the compiler refused them.
    bool was_refused = false;
  };

  const Compilation& steps();
  bool is_free_of_torch();
  bool reads_most_of_torch();
  std::string obstacle_to_cut();
  Digest base_key();
  Texts cut(bool only_device_code);
  Texts cut_and_recall(bool only_device_code);
  bool lighten_host_passes(Texts& texts);
  std::optional<Compiled> attempt_each(Texts& texts, bool only_device_code);
  std::vector<Pass> with_headers_leading(const std::vector<std::string>& headers);
  void recall_objection(Texts& texts) const;
  std::optional<Compiled> attempt(Texts& texts, bool only_device_code);

  const CompileContext& context_;
  const Request& request_;
  const Digest key_;
  std::unique_ptr<Compilation> steps_;
  std::optional<Compiled> preprocessed_;
  bool is_judged_ = false;
  // torch's C++ front end is cut too, until the compiler objects.
  bool is_lean_ = false;
  Texts object_;
  Texts device_code_;
  Store::Claim claim_;
  bool took_device_code_ = false;
};

}  // namespace kw::cc
