#include "base/json.h"
#include "base/terminal.h"
#include "cli/commands.h"
#include "model/finding_json.h"
#include "toolchain/doctor/diagnosis.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;

struct Section {
  std::string key;
  std::string title;
  std::vector<FoundProgram> items;
};

std::vector<Section> list_sections(const Diagnosis& diagnosis) {
  const Machine& machine = diagnosis.machine;
  Section toolkits{"toolkits", "Toolkits"};
  for (const InstalledToolkit& one : machine.toolkits)
    toolkits.items.push_back({one.toolkit.vendor->title, one.full_version, one.root});
  Section compilers{"compilers", "Host compilers"};
  for (const HostCompiler& compiler : machine.compilers)
    compilers.items.push_back({compiler.family, compiler.version, compiler.path});
  Section pythons{"pythons", "Pythons"};
  for (const Interpreter& python : machine.pythons)
    pythons.items.push_back({python.version.tag(), python.full_version(), python.executable});
  return {toolkits,
          compilers,
          pythons,
          {"container_engines", "Container engines", machine.container_engines}};
}

std::string as_text(const Diagnosis& diagnosis, bool colour) {
  std::vector<std::vector<std::string>> rows;
  const auto add = [&](const std::string& title, std::vector<FoundProgram> items) {
    if (items.empty()) items.push_back({"none found"});
    for (const FoundProgram& item : items) {
      rows.push_back({&item == &items.front() ? paint(title, Colour::bold, colour) : "", item.name,
                      item.version, item.path});
    }
  };
  for (const Section& section : list_sections(diagnosis)) add(section.title, section.items);
  const Machine& machine = diagnosis.machine;
  std::vector<FoundProgram> gpus;
  gpus.reserve(machine.gpus.size());
  for (const FoundGpu& gpu : machine.gpus)
    gpus.push_back({gpu.name, gpu.arch ? gpu.arch->name() : ""});
  add("GPUs", gpus);
  add("Driver", machine.driver.empty() ? std::vector<FoundProgram>()
                                       : std::vector<FoundProgram>{{"NVIDIA", machine.driver}});
  if (const auto& torch = diagnosis.torch) {
    add("torch", {{torch->toolkit.str(), torch->version.str(), torch->site_packages / "torch"}});
  }
  std::string text = format_table(rows) + "\n";
  for (const Finding& finding : diagnosis.findings) text += finding.render(colour);
  return diagnosis.findings.empty() ? text + "Nothing is at odds.\n" : text;
}

std::string as_json(const Diagnosis& diagnosis) {
  Json document = {
      {"schema", 1}, {"ok", diagnosis.ok()}, {"findings", findings_as_json(diagnosis.findings)}};
  for (const Section& section : list_sections(diagnosis)) {
    Json& list = document[section.key] = Json::array();
    for (const FoundProgram& item : section.items) {
      list.push_back(
          {{"name", item.name}, {"version", or_null(item.version)}, {"path", item.path.native()}});
    }
  }
  document["gpus"] = Json::array();
  for (const FoundGpu& gpu : diagnosis.machine.gpus) {
    document["gpus"].push_back(
        {{"name", gpu.name}, {"arch", or_null(gpu.arch ? gpu.arch->str() : "")}});
  }
  document["driver"] = or_null(diagnosis.machine.driver);
  document["torch"] = nullptr;
  if (const auto& torch = diagnosis.torch) {
    document["torch"] = {{"version", torch->version.str()},
                         {"toolkit", torch->toolkit.str()},
                         {"path", (torch->site_packages / "torch").native()}};
  }
  return dump_json(document);
}

int run_doctor(const Arguments& arguments) {
  const Host host = Host::own();
  std::optional<Interpreter> environment;
  if (const auto python = arguments.get("--env")) environment = probe_interpreter(*python, host);
  const Diagnosis diagnosis = diagnose(survey_machine(host), environment, host);
  print(Stream::out, arguments.has("--json") ? as_json(diagnosis)
                                             : as_text(diagnosis, uses_colour(Stream::out)));
  return diagnosis.ok() ? 0 : 1;
}

}  // namespace

Command doctor_command() {
  return {
      .name = "doctor",
      .help = "Show this machine's toolkits, compilers, Pythons and GPUs, and what does not fit",
      .options = {{"--env", "PYTHON", "Also check the torch installation of this environment"},
                  {"--json", "", "Print the report as JSON"}},
      .run = run_doctor};
}

}  // namespace kw
