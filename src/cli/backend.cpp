// `kernelwheel backend HOOK`, which only the Python package calls.
#include "backend/hooks.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/commands.h"

namespace kw {
namespace {

std::string run_hook(const std::string& hook, const BackendJob& job, const fs::path& folder) {
  if (hook == "requirements") return join(hook_requirements(job), "\n");
  if (hook == "metadata") return hook_metadata(job, folder);
  if (hook == "sdist") return hook_sdist(job, folder);
  if (hook == "wheel" || hook == "editable") return hook_wheel(job, folder, hook == "editable");
  throw Error::usage(format("there is no hook {}", hook), {}, "see `kernelwheel backend --help`");
}

int run_backend(const Arguments& arguments) {
  const BackendJob job = BackendJob::load(".", arguments.get("--python").value_or("python3"),
                                          arguments.all("--setting"), Host::own());
  const fs::path folder = arguments.get("--out").value_or("dist");
  print_verbatim(Stream::out, run_hook(arguments.get("hook").value_or(""), job, folder) + "\n");
  return 0;
}

}  // namespace

Command backend_command() {
  return {.name = "backend",
          .help = "Run a hook of kernelwheel.backend for the project in this folder",
          .options = {{.names = "hook",
                       .value = "HOOK",
                       .help = "requirements, metadata, wheel, editable or sdist",
                       .required = true},
                      {"--python", "PYTHON", "The interpreter to build for. Default: python3"},
                      {"--out", "DIR", "Where the result goes. Default: dist"},
                      {"--setting", "NAME=VALUE", "A config setting of PEP 517", true}},
          .run = run_backend,
          .hidden = true};
}

}  // namespace kw
