// What an overload, a specialisation or a member's definition is for. It takes part in a program
// only together with the classes that are named there.
#pragma once

#include "compile/sharing/declarations.h"

namespace kw::cc {

class Pattern {
 public:
  // It borrows the tokens.
  Pattern(const Declaration& declaration, const Meaning& meaning);

  // Whether it cannot apply without the class whose name is at `at`. That is not so for what a
  // function returns, a base, an initialiser, a default argument or a trait in a condition.
  bool needs(std::size_t at) const;
  // Such as `A::B<int>::c`: the names outside its brackets.
  std::vector<std::string_view> subject() const;
  // It is a class by a qualified name, so it belongs to another namespace than it lies in.
  bool is_foreign_class() const { return is_class_ && subject().size() > 1; }

 private:
  struct Span {
    std::size_t start = 0;
    std::size_t end = 0;
  };

  std::size_t start_of_name(std::size_t end) const;
  Span parameters_at(std::size_t open) const;

  Tokens head_;
  Span subject_;
  Span parameters_;
  bool is_class_ = false;
  bool is_full_specialisation_ = false;
};

}  // namespace kw::cc
