// Carries the user's arguments to a job on another machine. They may hold secrets, so they travel
// in variables, which Slurm shows to nobody, and not in a script, a file or a command line.
#pragma once

#include <vector>

#include "base/variables.h"
#include "cli/command.h"

namespace kw {

// This process's variables, and one more for each value of the `options` that were given.
Variables variables_with_arguments(const Arguments& arguments, const std::vector<Option>& options);
// Reads them in the job, and takes them out of this process's variables.
Arguments take_job_arguments();

}  // namespace kw
