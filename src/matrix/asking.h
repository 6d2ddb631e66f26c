// Lets a plan ask the installed toolkits and the package indexes about what the tables lack.
#pragma once

#include "model/plan/matrix.h"

namespace kw {

// Only with its two functions, each of which asks a question once.
HostFacts asking_host();

// Where a cell's toolkit is looked for: its variables, and the programs of its --env.
Host host_for_toolkits(const Cell& cell);

}  // namespace kw
