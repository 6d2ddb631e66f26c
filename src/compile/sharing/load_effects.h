// Which of the bindings' declarations matter although nothing names them: an initialiser runs when
// the library is loaded, and another file may link to a definition.
#pragma once

#include <string_view>
#include <unordered_set>
#include <vector>

#include "compile/sharing/origins.h"
#include "compile/sharing/references.h"

namespace kw::cc {

// It knows the forms that have no effect, and takes all others to have one.
class LoadEffects {
 public:
  // It borrows them. `origins` is for each declaration.
  LoadEffects(const UnitText& unit, const std::vector<Declaration>& declarations,
              const std::vector<Origin>& origins, const References& references);

  // For a plain declaration.
  bool has_any(std::size_t declaration) const;

 private:
  bool defines_variable(std::size_t declaration) const;
  bool names_starting_template(std::size_t declaration) const;
  bool is_variable(std::size_t declaration, std::size_t after_name) const;
  bool starts_with_parameter(Tokens list) const;
  bool is_private_data(std::size_t declaration) const;
  bool has_plain_type(std::size_t declaration) const;
  bool is_inert_operand(std::size_t declaration) const;

  const std::vector<Declaration>& declarations_;
  const std::vector<Origin>& origins_;
  const References& references_;
  // Templates with a variable that is initialised wherever they are used, as a class has that
  // registers itself; and templates that name those.
  std::unordered_set<std::string_view> starting_templates_;
};

}  // namespace kw::cc
