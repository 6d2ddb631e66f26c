#include "backend/ninja_build.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "backend/sources.h"
#include "base/parallel.h"
#include "base/process.h"
#include "base/program.h"
#include "base/text.h"
#include "compile/schedule/scheduler.h"

namespace kw {
namespace {

// What nvcc takes for a file that includes torch/extension.h.
constexpr std::uint64_t memory_for_torch_file = 3'000'000'000;

// All that decides an object but is neither in its command nor in its dependency file.
std::string describe_toolchain(const StepContext& context, const std::vector<BuildStep>& steps,
                               const std::set<fs::path>& files) {
  const Variables& variables = context.job.host;
  std::set<std::string> programs = {"gcc", "as", "ld"};
  for (const BuildStep& step : steps) {
    programs.insert(step.command[0].ends_with("ccache") ? step.command[1] : step.command[0]);
  }
  std::string text = context.target.python.full_version() + "\n";
  if (context.target.toolkit) text += context.target.toolkit->full_version + "\n";
  for (const std::string& name : programs) {
    if (const auto path = find_program(name, variables.get("PATH")))
      text += file_identity(*path) + "\n";
  }
  for (const auto& [name, value] : variables) {
    for (const char* glob :
         {"CPATH", "C*_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX",
          "NVCC_*FLAGS", "NVCC_CCBIN", "HIPCC_*_APPEND", "HIP_*PATH", "DEVICE_LIB_PATH"}) {
      if (matches_glob(glob, name)) text += format("{}={}\n", name, value);
    }
  }
  // A new header may hide an old one of the same name.
  for (const fs::path& file : files) {
    if (!source_language(file)) text += format("{}\n", file);
  }
  return text;
}

unsigned job_count(const BuildTarget& target) {
  if (target.settings.jobs > 0) return target.settings.jobs;
  if (!target.torch) return cpu_count();
  return static_cast<unsigned>(std::clamp<std::uint64_t>(
      cc::memory_for_compilers() / memory_for_torch_file, 1, cpu_count()));
}

Variables ninja_variables(const StepContext& context) {
  const BuildTarget& target = context.target;
  Variables variables = context.job.host;
  if (target.toolkit) target.vendor().select(target.toolkit->root, variables);
  if (!target.settings.cache_dir.empty())
    variables.set("KERNELWHEEL_CACHE_DIR", target.settings.cache_dir);
  variables.set("KERNELWHEEL_CACHE_SIZE", std::to_string(target.settings.cache_size));
  if (!target.settings.cache) variables.set("KERNELWHEEL_NO_CACHE", "1");
  return variables;
}

void run_ninja(const StepContext& context) {
  const auto ninja = find_ninja(context.job.host);
  if (!ninja) throw Error("ninja is not installed", {}, "install it, as with `pip install ninja`");
  std::vector<std::string> argv = {*ninja, "-j", std::to_string(job_count(context.target))};
  if (context.job.verbose) argv.emplace_back("-v");
  // stdout is for the hook's result.
  const File errors(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0), "stderr");
  const ProcessResult result = context.job.host.run({.argv = argv,
                                                     .variables = ninja_variables(context),
                                                     .cwd = context.folder.path(),
                                                     .log = &errors,
                                                     .own_session = true});
  if (result.ok()) return;
  // `kernelwheel build` finds the first error itself, and removes the build folder.
  if (context.job.host.get(backend_launcher_variable))
    throw Error("the extensions did not compile");
  throw Error("the extensions did not compile", "the compiler's messages are above",
              format("the commands are in {}", context.folder.path() / "build.ninja"));
}

}  // namespace

std::optional<fs::path> find_ninja(const Variables& variables) {
  return find_program(
      "ninja", format("{}:{}", own_executable().parent_path(), variables.get("PATH").value_or("")));
}

std::vector<fs::path> build_extensions(StepContext context) {
  const BuildFolder& folder = context.folder;
  std::vector<fs::path> libraries;
  std::vector<BuildStep> steps;
  std::set<fs::path> files;
  for (const Extension& extension : context.target.settings.backend.extensions()) {
    auto planned = plan_extension(context, extension);
    if (!planned) continue;
    libraries.push_back(planned->file);
    std::ranges::move(planned->steps, std::back_inserter(steps));
    files.merge(planned->project_files);
  }
  if (libraries.empty()) {
    throw Error::usage(format("no extension is built for {}", context.target.cell),
                       "each is for other vendors", "choose another toolkit");
  }
  std::vector<std::string> launcher = {"./kernelwheel", "cc"};
  if (const auto given = context.job.host.get(backend_launcher_variable)) {
    launcher = {*given};
  } else {
    folder.link("kernelwheel", own_executable());
  }
  folder.update(toolchain_stamp, describe_toolchain(context, steps, files));
  folder.update("build.ninja", ninja_text(steps, launcher));
  folder.update("compile_commands.json", compile_commands_text(steps, folder.path()));
  folder.guard_against_old_times(context.job.project, files);
  run_ninja(context);
  return libraries;
}

}  // namespace kw
