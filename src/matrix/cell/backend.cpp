#include "matrix/cell/backend.h"

#include <csignal>

#include "backend/job.h"
#include "base/embedded.h"
#include "base/text.h"
#include "format/wheel/wheel_name.h"
#include "matrix/cell/failure_hint.h"
#include "matrix/cell/first_error.h"
#include "matrix/source/source_tree.h"

namespace kw {
namespace {

void run_builder(const BackendCall& call, const std::vector<std::string>& argv,
                 const std::string& failure = {}) {
  FirstError first;
  const auto on_output = [&](std::string_view lines) {
    first.read(lines);
    if (!contains(lines, backend_warning_mark)) return;
    for (const std::string& line : split_lines(lines)) {
      if (std::string_view rest = line; consume(rest, backend_warning_mark))
        call.warn(std::string(rest));
    }
  };
  const ProcessResult result = call.log.run(
      {.argv = argv, .variables = call.variables, .cwd = call.folder, .on_output = on_output});
  if (result.ok()) return;
  if (result.signal != 0) {
    throw Error(format("the build was killed by signal {}", result.signal), last_words(result.out),
                result.signal == SIGKILL ? "if memory ran out, lower jobs" : "");
  }
  const std::string error = first.text(result.out, call.folder);
  if (!failure.empty())
    throw Error(format("{} {}", failure, result.exit_code), error,
                hint_for_failure(error, call.folder, call.cell_values.at("toolkit-dir")));
  if (error.empty())
    throw Error(format("the backend exited with {}, and printed nothing", result.exit_code));
  throw Error(error, {}, hint_for_failure(error, call.folder, call.cell_values.at("toolkit-dir")));
}

void run_build_command(const BackendCall& call) {
  Placeholders values = call.cell_values;
  values["source"] = values["project"] = call.folder;
  values["overlay"] = call.folder / staged_overlay_name;
  values["out"] = call.wheel_folder;
  run_builder(call,
              {"/bin/sh", "-ec", fill_in_command(call.settings.overlay.build_command, values)},
              "build-command exited with");
}

std::vector<std::string> call_hook(const BackendCall& call, const std::string& hook) {
  const fs::path result_file = call.wheel_folder.parent_path() / (hook + ".txt");
  std::vector<std::string> argv = {call.python,
                                   "-c",
                                   std::string(embedded_file("src/matrix/cell/backend_hook.py")),
                                   hook,
                                   call.project.backend,
                                   call.wheel_folder,
                                   result_file};
  for (const std::string& path : call.project.backend_path) argv.push_back("path=" + path);
  for (const auto& [name, values] : call.settings.config_settings) {
    for (const std::string& value : values) argv.push_back(format("setting={}={}", name, value));
  }
  run_builder(call, argv);
  return split_lines(try_read_file(result_file).value_or(""));
}

}  // namespace

std::vector<std::string> backend_requirements(const BackendCall& call) {
  if (!call.settings.overlay.build_command.empty()) return {};
  return call_hook(call, "get_requires_for_build_wheel");
}

fs::path build_wheel(const BackendCall& call) {
  const bool has_command = !call.settings.overlay.build_command.empty();
  if (has_command) {
    run_build_command(call);
  } else {
    call_hook(call, "build_wheel");
  }
  const char* builder = has_command ? "build-command" : "the backend";
  std::vector<std::string> names;
  for (const fs::path& file : list_folder(call.wheel_folder)) {
    if (file.extension() == ".whl") names.push_back(file.filename());
  }
  if (names.empty())
    throw Error(format("{} left no wheel", builder), {},
                has_command ? "it must write one into {out}"
                            : "build_wheel must write one into the folder that it is given");
  if (names.size() > 1)
    throw Error(format("{} left {} wheels", builder, names.size()), join(names, ", "),
                "a cell is exactly one wheel");
  if (WheelName::parse(names[0]).is_pure()) {
    throw Error(format("{} built a pure wheel", builder), names[0],
                "see whether a switch, or a missing GPU, makes the project skip its extension");
  }
  return call.wheel_folder / names[0];
}

}  // namespace kw
