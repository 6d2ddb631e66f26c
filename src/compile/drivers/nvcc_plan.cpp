#include "compile/drivers/nvcc_plan.h"

#include <map>

#include "base/error.h"
#include "base/text.h"
#include "compile/request/path_view.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

using StepKind = NvccStep::Kind;

StepKind kind_of(const NvccStep& step) {
  const std::string program = fs::path(step.argv.at(0)).filename();
  if (program == "cudafe++" || program == "cicc") return StepKind::front_end;
  if (program == "ptxas") return StepKind::ptxas;
  if (program == "fatbinary") return StepKind::fatbinary;
  if (step.has("-E")) return StepKind::preprocess;
  if (step.has("-c")) return StepKind::host_compile;
  throw Error(format("nvcc has the unknown step {}", program));
}

std::string name_of(const NvccStep& step) {
  std::string name = fs::path(step.argv[0]).filename();
  if (step.is_host()) name = step.kind == StepKind::preprocess ? "preprocess" : "compile";
  for (std::size_t at = 1; at < step.argv.size(); ++at) {
    std::string_view word = step.argv[at];
    if (step.argv[at - 1] == "-arch" || consume(word, "-arch=") ||
        (step.kind == StepKind::preprocess && consume(word, "-D__CUDA_ARCH__="))) {
      name.append(" ").append(word);
    }
  }
  return name;
}

void sort_files(NvccStep& step) {
  const std::string prefix = format("{}/", stable_steps);
  for (std::size_t at = 1; at < step.argv.size(); ++at) {
    const std::string& word = step.argv[at];
    const std::size_t start = word.find(prefix);
    if (start == std::string::npos) continue;
    const std::string option = start == 0 ? step.argv[at - 1] : word.substr(0, start);
    const bool written =
        is_one_of(option,
                  "-o -olto --gen_c_file_name --stub_file_name --gen_device_file_name --create= "
                  "--embedded-fatbin=") ||
        (option == "--module_id_file_name" && step.has("--gen_module_id_file"));
    (written ? step.outputs : step.inputs).push_back(word.substr(start + prefix.size()));
  }
}

void link_steps(std::vector<NvccStep>& steps) {
  std::map<std::string, std::size_t> makers;
  std::map<std::string, int> names;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    NvccStep& step = steps[at];
    if (const int count = ++names[step.name]; count > 1) step.name += format(" ({})", count);
    for (const std::string& input : step.inputs) {
      if (!makers.contains(input)) throw Error("a step of nvcc uses a file in an unknown way");
      step.after.push_back(makers[input]);
    }
    // It includes generated files that its command does not name.
    for (std::size_t earlier = 0; step.kind == StepKind::host_compile && earlier < at; ++earlier) {
      step.after.push_back(earlier);
    }
    for (const std::string& output : step.outputs) {
      if (!makers.emplace(output, at).second) throw Error("two steps of nvcc write one file");
    }
  }
  if (!makers.contains(std::string(planned_output)) || !steps.front().is_host()) {
    throw Error("nvcc's steps do not lead from the source to the output");
  }
}

}  // namespace

NvccPlan parse_nvcc_plan(std::string_view dryrun, const Variables& variables) {
  NvccPlan plan{.variables = variables};
  for (const std::string& whole : split_lines(dryrun)) {
    std::string_view line = whole;
    if (!consume(line, "#$ ")) {
      plan.messages += whole + "\n";
      continue;
    }
    if (const std::size_t end = line.find_first_of("= \"");
        end != 0 && end < line.size() && line[end] == '=') {
      const std::string name(line.substr(0, end));
      const std::string value(line.substr(end + 1));
      // One that nvcc has only read, it prints in quotes.
      if (value != format("\"{}\"", variables.get(name).value_or("")))
        plan.variables.set(name, value);
      continue;
    }
    if (line.starts_with("rm ")) continue;
    const bool in_cicc_path = consume(line, "\"$CICC_PATH/");
    auto argv = split_shell_command(in_cicc_path ? format("\"{}", line) : std::string(line));
    if (!argv || argv->empty()) throw Error("a step of nvcc needs a shell");
    if (in_cicc_path) argv->front().insert(0, plan.variables.get("CICC_PATH").value_or("") + "/");
    NvccStep step{.argv = std::move(*argv)};
    step.kind = kind_of(step);
    step.name = name_of(step);
    sort_files(step);
    plan.steps.push_back(std::move(step));
  }
  link_steps(plan.steps);
  return plan;
}

}  // namespace kw::cc
