// kernelwheel select
#include "base/process.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/gpu_flags.h"
#include "release/links.h"
#include "release/report.h"

namespace kw {
namespace {

InstallTarget read_target(const Arguments& arguments) {
  const std::vector<GpuArch> archs = read_gpu_archs(arguments);
  InstallTarget target =
      examine_target(arguments.get("--env").value_or("python3"), archs, Host::own());
  if (const auto text = arguments.get("--driver")) target.driver = parse_driver_branch(*text);
  return target;
}

SelectRequest read_select_request(const Arguments& arguments) {
  SelectRequest request{.index = arguments.get("index").value_or("")};
  if (const auto text = arguments.get("--package")) {
    request.package = Requirement::try_parse(*text);
    if (!request.package) {
      throw Error::usage(format("\"{}\" is not a package", *text), {},
                         "write it like saxpy or saxpy==1.0");
    }
  }
  if (const auto url = arguments.get("--url")) request.url = read_folder_url("--url", *url);
  if (const auto name = arguments.get("--installer")) {
    if (*name != "pip" && *name != "uv")
      throw Error::usage(format("\"{}\" is not an installer", *name), {}, "use pip or uv");
    request.installer = *name == "uv" ? Installer::uv : Installer::pip;
  }
  request.target = read_target(arguments);
  return request;
}

int run_select(const Arguments& arguments) {
  const SelectRequest request = read_select_request(arguments);
  const Selection selection = select_wheel(request);
  if (arguments.has("--json")) {
    print_verbatim(Stream::out, escape_controls(selection_json(request.target, selection)));
    return selection.wheel ? 0 : 1;
  }
  if (!selection.wheel) throw selection_error(request.target, selection);
  print(Stream::err, format("{} fits {}\n", selection.wheel->name, request.target.describe()));
  for (const std::string& warning : selection.warnings) print_warning(warning);
  // These are run as they are, so an index's address must be whole.
  for (const Words& words : selection.commands)
    print_verbatim(Stream::out, escape_controls(format_command(words)) + "\n");
  return 0;
}

}  // namespace

Command select_command() {
  return {
      .name = "select",
      .help = "Print the command that installs an index's best wheel for an environment",
      .options = {{"index", "INDEX_DIR", "The folder that `release --index` wrote", false, true},
                  {"--env", "PYTHON", "The environment to install into. Default: python3"},
                  {"--gpu-arch", "LIST",
                   "Choose for these architectures or GPU names, not this machine's", true},
                  {"--driver", "VERSION", "Choose for this NVIDIA driver, such as 580"},
                  {"--package", "NAME", "The project, perhaps with a version: saxpy==1.0"},
                  {"--url", "URL", "Where the index is served. Default: where it says"},
                  {"--installer", "pip|uv", "Default: pip, if the environment has it"},
                  {"--json", "", "Print the result as JSON"}},
      .run = run_select};
}

}  // namespace kw
