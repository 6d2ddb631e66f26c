// Gives uv the index, proxy and certificate settings that the user made for pip.
#pragma once

#include "base/variables.h"

namespace kw {

// Reads PIP_* variables and pip.conf. A uv variable that is already set wins.
void adopt_pip_settings(Variables& variables);
// Whether pip is told to use no index. uv has only a flag for that.
bool pip_forbids_indexes(const Variables& variables);

}  // namespace kw
