// Runs a command as `kernelwheel build` runs a backend, without making an environment first.
//
//   in_cell run CELL CACHE JOBS TOOLKIT COMMAND...   CACHE and CUDA's TOOLKIT may be empty
//   in_cell tally CELL                               a line a unit: source, outcome and reason
//   in_cell steps CELL                               a line for each program that ran
#include <exception>

#include "base/process.h"
#include "base/program.h"
#include "base/terminal.h"
#include "base/text.h"
#include "matrix/cell/cell_toolchain.h"

namespace kw {
namespace {

int print_tally(const fs::path& cell) {
  for (const CompiledUnit& unit : read_tally(cell / "launcher").units) {
    print(Stream::out,
          format("{}\t{}\t{}\n", unit.source, outcome_name(unit.outcome), unit.reason));
  }
  return 0;
}

int print_steps(const fs::path& cell) {
  for (const CompiledUnit& unit : read_tally(cell / "launcher").units) {
    for (const StepRun& step : unit.steps) print(Stream::out, step.name + "\n");
  }
  return 0;
}

int run(const fs::path& cell, const std::vector<std::string>& words) {
  const cc::LauncherSettings settings{
      .store = cc::store_folder(words.at(2)),
      .cache_enabled = !words.at(2).empty(),
      .cache_limit = default_cache_limit,
      .slots = cell.parent_path() / "slots",
      .jobs = static_cast<unsigned>(parse_number(words.at(3)).value()),
      .cell = {{cell / "launcher", cell / "source", cell / "temp", cell / "venv",
                cell / "venv/site", cell / "python"}}};
  Host variables = Host::own();
  variables.set("TMPDIR", settings.cell->temp);
  std::optional<ToolkitUse> use;
  const char* vendor = is_file(fs::path(words.at(4)) / "bin/nvcc") ? "cuda" : "rocm";
  if (!words[4].empty())
    use = {gpu_vendor(Vendor::named(vendor)[0]).examine(words[4], variables).value()};
  enter_cell(settings, own_executable().parent_path() / "kernelwheel", use, variables);
  return run_process({.argv = {words.begin() + 5, words.end()},
                      .variables = variables,
                      .inherit_streams = true,
                      .own_session = true})
      .exit_code;
}

}  // namespace
}  // namespace kw

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (words.at(0) == "steps") return kw::print_steps(words.at(1));
    return words.at(0) == "tally" ? kw::print_tally(words.at(1)) : kw::run(words.at(1), words);
  } catch (const std::exception& error) {
    kw::print(kw::Stream::err, kw::format("in_cell: {}\n", error.what()));
    return 125;
  }
}
