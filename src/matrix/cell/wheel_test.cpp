#include "matrix/cell/wheel_test.h"

#include "base/embedded.h"
#include "base/text.h"
#include "matrix/cell/first_error.h"

namespace kw {
namespace {

// From an empty folder, so that nothing is imported from the source by accident. The result's `out`
// is only its first error.
ProcessResult run(const WheelTest& test, const Variables& variables,
                  const std::vector<std::string>& argv) {
  make_folders(test.folder / "cwd");
  FirstError first;
  ProcessResult result = test.log.run({.argv = argv,
                                       .variables = variables,
                                       .cwd = test.folder / "cwd",
                                       .on_output = [&](auto lines) { first.read(lines); }});
  result.out = first.text(result.out, test.project);
  return result;
}

void run_script(const WheelTest& test, const Variables& variables, const std::string& script,
                std::vector<std::string> arguments, const std::string& failure) {
  arguments.insert(arguments.begin(), {test.environment.interpreter().executable, "-c",
                                       std::string(embedded_file(script))});
  const ProcessResult result = run(test, variables, arguments);
  if (!result.ok()) throw Error(failure, result.out);
}

TestOutcome import_modules(const WheelTest& test, const Variables& variables,
                           const fs::path& site) {
  const Cell& cell = test.equipped.cell;
  const fs::path findings = test.folder / "findings.txt";
  const auto stub = test.equipped.toolkit ? test.equipped.toolkit->driver_stub() : std::nullopt;
  std::vector<std::string> arguments =
      cell.settings.test_import.value_or(std::vector<std::string>{"*"});
  arguments.insert(arguments.begin(),
                   {test.wheel, site, findings, cell.torch ? "torch" : "", stub.value_or("")});
  run_script(test, variables, "src/matrix/cell/import_test.py", arguments,
             "the import test could not run");

  TestOutcome outcome;
  for (const std::string& line : split_lines(try_read_file(findings).value_or(""))) {
    std::string_view finding = line;
    if (consume(finding, "failed ")) {
      throw Error("the wheel does not import", std::string(finding),
                  contains(finding, "ModuleNotFoundError")
                      ? "if another package has that module, add it to the project's dependencies, "
                        "or to test-requires"
                      : "if it needs a GPU, set defer-tests; if it cannot work here, list the "
                        "others in test-import");
    }
    if (consume(finding, "warning ")) outcome.warnings.emplace_back(finding);
    outcome.is_import_unknown |= finding.starts_with("whether ");
    outcome.cuda_available |= finding == "cuda_available";
  }
  return outcome;
}

void run_test_command(const WheelTest& test, const Variables& variables) {
  std::string command = test.equipped.cell.settings.test_command;
  if (command.empty()) return;
  // A name such as {torch} may be one of a Python f-string.
  Placeholders values = test.placeholders;
  std::erase_if(values, [](const auto& named) { return !contains(named.first, "-"); });
  values.insert({{"project", test.project}, {"wheel", test.wheel}});
  for (const auto& [name, value] : values)
    command = replace_all(command, "{" + name + "}", shell_quote(value));
  const ProcessResult result = run(test, variables, {"/bin/sh", "-c", command});
  if (result.ok()) return;
  throw Error(format("test-command exited with {}", result.exit_code), result.out,
              result.exit_code == 127 ? "add the program's package to test-requires" : "");
}

}  // namespace

TestOutcome test_wheel(const WheelTest& test) {
  using Deferred = WheelSettings::Deferred;
  TestOutcome outcome;
  const auto try_out = [&](const Variables& variables, const fs::path& site) {
    if (test.deferred != Deferred::all) outcome = import_modules(test, variables, site);
    if (test.deferred == Deferred::none) run_test_command(test, variables);
  };
  if (Environment* made = test.environment.made()) {
    const Cell& cell = test.equipped.cell;
    std::vector<std::string> also =
        collect(fill_in_requirements(cell.settings.test_requires, cell), &Requirement::str);
    if (test.deferred == Deferred::all) also.clear();
    made->with_wheel_installed(test.wheel, also, test.folder / "unpacked", [&] {
      try_out(test.variables, test.environment.interpreter().site_packages);
    });
    return outcome;
  }
  const fs::path prefix = test.folder / "prefix";
  const fs::path site =
      prefix / "lib" / format("python{}", test.environment.interpreter().version) / "site-packages";
  run_script(test, test.variables, "src/matrix/cell/overlay_install.py",
             {test.wheel, prefix, site, test.environment.site_packages()},
             "the wheel does not install");
  Variables variables = test.variables;
  variables.prepend("PYTHONPATH", site);
  variables.prepend("PATH", prefix / "bin");
  try_out(variables, site);
  return outcome;
}

}  // namespace kw
