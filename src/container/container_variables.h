// The variables that go into a container, which of them are secrets, and the files that they name.
#pragma once

#include <string>
#include <vector>

#include "container/container.h"
#include "model/plan/cell.h"

namespace kw {

// Those of this process that container-variables names.
Variables named_variables(const Settings& settings);
// Where to download from: the user's indexes and mirrors, as pip, uv, git and scripts read them.
Variables mirror_variables(const Cell& cell);
// How to get there: proxies, certificates, logins and time limits.
Variables network_variables(const Variables& own);

// Sets the three kinds in `run`, with a copy or a mount of each file that they name.
void pass_variables(const Cell& cell, const Container& container, ContainerRun& run);

// The parts of a value that must be in no image: all of it if the name looks like a secret's, and
// otherwise the passwords and tokens of its URLs.
std::vector<std::string> secrets_in(const std::string& name, const std::string& value);
// NAME=VALUE lines for a key, which stay the same when only a secret changes.
std::string describe_without_secrets(const Variables& variables);

}  // namespace kw
