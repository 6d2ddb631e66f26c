#include "base/user_tables.h"

#include "base/variables.h"

namespace kw {

fs::path user_tables_file() {
  const auto file = own_variable(tables_variable);
  return file ? absolute_path(*file) : fs::path();
}

}  // namespace kw
