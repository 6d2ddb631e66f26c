// kernelwheel init
#include "base/embedded.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/commands.h"
#include "init/first_config.h"
#include "toolchain/python/interpreter.h"
#include "toolchain/vendor/gpu_vendor.h"

namespace kw {
namespace {

HostFacts examine_host() {
  const Host host = Host::own();
  HostFacts facts;
  if (const auto python = find_default_python(host)) facts.python = python->version;
  if (const auto found = gpu_vendor(Vendor::named("cuda")[0]).find(host); !found.empty())
    facts.toolkit = found.front().toolkit;
  return facts;
}

int write_workflow(const fs::path& project, bool only_prints) {
  const std::string_view text = embedded_file("src/init/wheels.yml");
  const fs::path path = project / ".github/workflows/wheels.yml";
  if (only_prints) {
    print_verbatim(Stream::out, text);
    return 0;
  }
  if (try_read_file(path).value_or(std::string(text)) != text)
    throw Error(format("{} is there already", path), {},
                "move it away, or compare it with what --print shows");
  write_file(path, text);
  print(Stream::out, format("Wrote {}. Set the repository variables that it names.\n", path));
  return 0;
}

int run_init(const Arguments& arguments) {
  const fs::path folder = absolute_path(arguments.get("project").value_or("."));
  if (is_file(folder)) {
    throw Error::usage(format("{} is a file", folder),
                       "the config is written into a project's folder",
                       "name that folder; an sdist must be unpacked first");
  }
  const Project project = Project::load(folder);
  if (arguments.has("--github")) return write_workflow(project.folder, arguments.has("--print"));
  const FirstConfig config = draft_first_config(project, examine_host());
  for (const std::string& note : config.notes) print_warning(note);
  if (arguments.has("--print")) {
    print_verbatim(Stream::out, config.text);
    return 0;
  }
  const fs::path path = project.folder / "kernelwheel.toml";
  write_file(path, config.text);
  print(Stream::out, format("Wrote {}. Read it, then run `kernelwheel build`.\n", path));
  return 0;
}

}  // namespace

Command init_command() {
  return {.name = "init",
          .help = "Write a commented kernelwheel.toml for a project that has no config",
          .options = {{"project", "PROJECT", "The project's folder. Default: the current folder"},
                      {"--github", "", "Write the GitHub workflow instead"},
                      {"--print", "", "Print it, and write nothing"}},
          .run = run_init};
}

}  // namespace kw
