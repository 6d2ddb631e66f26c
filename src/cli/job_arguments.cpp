#include "cli/job_arguments.h"

#include <cstdlib>

#include "base/error.h"
#include "base/text.h"

namespace kw {
namespace {

constexpr const char* count_variable = "KERNELWHEEL_JOB_ARGUMENTS";
// Slurm sets ENVIRONMENT to BATCH, but a project may read it for a meaning of its own.
constexpr const char* environment_variable = "KERNELWHEEL_JOB_ENVIRONMENT";

// It holds KEY=VALUE.
std::string argument_variable(std::uint64_t index) {
  return format("KERNELWHEEL_JOB_ARGUMENT_{}", index);
}

std::optional<std::string> take_variable(const std::string& name) {
  auto value = own_variable(name.c_str());
  unsetenv(name.c_str());
  return value;
}

}  // namespace

Variables variables_with_arguments(const Arguments& arguments, const std::vector<Option>& options) {
  Variables variables = Variables::inherited();
  std::uint64_t count = 0;
  for (const Option& option : options) {
    const std::string key = split(option.names, ',').back();
    for (const std::string& value : arguments.all(key))
      variables.set(argument_variable(count++), format("{}={}", key, value));
  }
  variables.set(count_variable, std::to_string(count));
  if (const auto own = variables.get("ENVIRONMENT")) variables.set(environment_variable, *own);
  return variables;
}

Arguments take_job_arguments() {
  const auto missing = [] {
    return Error::usage("this job did not get its arguments",
                        "the variables of the build that submitted it were not exported",
                        "start jobs with `build --executor slurm`");
  };
  const auto count = parse_number(take_variable(count_variable).value_or(""));
  if (!count) throw missing();
  Arguments arguments;
  for (std::uint64_t index = 0; index < *count; ++index) {
    const std::string text = take_variable(argument_variable(index)).value_or("");
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) throw missing();
    std::vector<std::string> values = arguments.all(text.substr(0, equals));
    values.push_back(text.substr(equals + 1));
    arguments.add(text.substr(0, equals), values);
  }
  unsetenv("ENVIRONMENT");
  if (const auto own = take_variable(environment_variable)) setenv("ENVIRONMENT", own->c_str(), 1);
  return arguments;
}

}  // namespace kw
