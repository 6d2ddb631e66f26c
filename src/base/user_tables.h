// Where the user's own rows for the tables of data/ lie.
#pragma once

#include "base/file.h"

namespace kw {

constexpr const char* tables_variable = "KERNELWHEEL_TABLES";

// Empty if there is none.
fs::path user_tables_file();

}  // namespace kw
