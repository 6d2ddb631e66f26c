// Takes Python and the bindings to it out of one pass of the preprocessor.
//
// The cache's key is the text that is left, and that text is what gets compiled. So keeping too
// much only costs sharing, and cutting too much mostly makes the compiler object. What is looked
// for here is where it would not: names that would mean something else, overloads and
// specialisations.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compile/sharing/load_effects.h"
#include "compile/sharing/origins.h"
#include "compile/sharing/references.h"

namespace kw::cc {

// A declaration that stays, and needs something that cannot do without Python.
struct PythonUse {
  std::size_t declaration = 0;
  // The place of the name in it.
  std::size_t at = 0;
  // If not, it may be a local name; and if it is none, the compiler will say so.
  bool is_certain = false;
};

class Cut {
 public:
  // It borrows the unit. Throws if its brackets do not match.
  Cut(const UnitText& unit, const Origins& origins, bool is_c);

  // The project's.
  const std::vector<PythonUse>& uses() const { return uses_; }
  // Why the libraries cannot do without Python; empty if they can.
  const std::string& obstacle() const { return obstacle_; }
  // Such as "it uses PyObject (a.cpp:3)".
  std::string describe(const PythonUse& use) const;
  std::string place_of(std::size_t declaration) const;

  const std::vector<Declaration>& declarations() const { return declarations_; }
  const Meaning& meaning(std::size_t declaration) const { return references_.meaning(declaration); }
  bool stays(std::size_t declaration) const { return stays_[declaration]; }
  // Whether a specialisation or an overload is for a class that is cut.
  bool is_for_cut_class(std::size_t declaration) const;

  // These cut the project's own declarations too. Afterwards, find_uses() tells what needed them.
  void remove(std::size_t declaration);
  void remove_body(std::size_t declaration);
  void find_uses();

  std::string text() const;

 private:
  void check_library(std::size_t declaration);
  void check_unnamed(std::size_t declaration);
  bool is_unused_literal_operator(std::size_t declaration) const;
  bool takes_effect_unnamed(std::size_t declaration) const;
  // Puts declarations back with all that they need, unless that is something of Python's.
  bool restore(const std::vector<std::size_t>& wanted);
  std::vector<std::size_t> overloads(const Reference& reference) const;
  bool head_needs_python(std::size_t declaration);

  const UnitText& unit_;
  const bool is_c_;
  const std::vector<Declaration> declarations_;
  // These are for each declaration.
  const std::vector<Origin> origins_;
  std::vector<std::size_t> ranks_;
  References references_;
  const LoadEffects effects_;
  std::vector<bool> stays_;
  std::vector<bool> needs_python_;
  std::vector<bool> lacks_body_;

  std::vector<PythonUse> uses_;
  std::string obstacle_;
};

}  // namespace kw::cc
