#include "model/plan/placeholders.h"

#include "base/text.h"

namespace kw {

Placeholders placeholders_of(const Cell& cell) {
  const bool has_toolkit = cell.toolkit.vendor.is_gpu();
  const auto archs = [&](const auto& spelling, const char* separator = ";") {
    return join(collect(cell.gpu_archs, spelling), separator);
  };
  const auto number = [](const GpuArch& arch) { return split(arch.name(), '_').back(); };
  return {
      {"cell", cell.name()},
      {"python", cell.python.str()},
      {"python-tag", cell.python.tag()},
      {"torch", cell.torch ? cell.torch->str() : ""},
      {"toolkit", cell.toolkit.label()},
      {"toolkit-version", has_toolkit ? cell.toolkit.version() : ""},
      {"toolkit-major", has_toolkit ? std::to_string(cell.toolkit.major) : ""},
      {"torch-minor", cell.torch ? cell.torch->series() : ""},
      {"gpu-arch", archs(&GpuArch::str)},
      {"gpu-arch-cmake", archs(&GpuArch::for_cmake)},
      {"gpu-arch-names", archs(&GpuArch::name)},
      {"gpu-arch-numbers", archs(number)},
      {"gpu-arch-options", archs([](const auto& arch) { return join(arch.options(), " "); }, " ")},
      {"cpu-arch", cpu_arch_name(cell.cpu)}};
}

Placeholders placeholders_of(const Cell& cell, const CellPlaces& places) {
  Placeholders values = placeholders_of(cell);
  values.insert({{"toolkit-dir", places.toolkit},
                 {"native-dir", places.native},
                 {"python-executable", places.python},
                 {"site-packages", places.site_packages},
                 {"torch-dir", cell.torch ? places.site_packages / "torch" : ""}});
  return values;
}

bool has_placeholder(std::string_view text) {
  return contains(text, "{") && fill_in(text, placeholders_of({}, {})) != text;
}

std::string fill_in(std::string_view text, const Placeholders& values) {
  std::string filled;
  for (std::size_t at = text.find('{'); at != std::string_view::npos; at = text.find('{')) {
    const std::size_t end = text.find('}', at);
    if (end == std::string_view::npos) break;
    const auto value = values.find(canonical_key(text.substr(at + 1, end - at - 1)));
    const bool is_ours = value != values.end() && !text.substr(0, at).ends_with('$') &&
                         value->first.size() == end - at - 1;
    filled += text.substr(0, at);
    filled += is_ours ? value->second : "{";
    text.remove_prefix(is_ours ? end + 1 : at + 1);
  }
  return filled.append(text);
}

std::string fill_in_command(std::string_view command, Placeholders values) {
  for (auto& [name, value] : values) value = shell_quote(value);
  return fill_in(command, values);
}

std::vector<Requirement> fill_in_requirements(const std::vector<std::string>& texts,
                                              const Cell& cell) {
  return collect(texts, [&](const std::string& text) {
    const std::string filled = fill_in(text, placeholders_of(cell));
    if (const auto requirement = Requirement::try_parse(filled)) return *requirement;
    throw Error::usage(format("\"{}\" is no requirement for {}", text, cell.name()),
                       format("it becomes \"{}\"", filled),
                       "set it in an override, for the cells that it suits");
  });
}

std::string filled_settings(const Cell& cell) {
  const Settings& settings = cell.settings;
  std::string text = settings.overlay.build_command;
  for (const auto* list :
       {&settings.wheel.add_requires, &settings.torch_overrides, &settings.toolchains.cmake_args})
    text += "\n" + join(*list, "\n");
  for (const auto& [name, value] : settings.environment) text += "\n" + value;
  for (const auto& [name, values] : settings.config_settings) text += "\n" + join(values, "\n");
  return fill_in(text, placeholders_of(cell));
}

void require_known_placeholders(std::string_view text) {
  const Placeholders known = placeholders_of({});
  if (fill_in(text, known).find_first_of("{}") == std::string::npos) return;
  std::vector<std::string> names;
  for (const auto& [name, value] : known) names.push_back("{" + name + "}");
  throw Error(format("\"{}\" has an unknown placeholder", text), {},
              format("there are {}", join(names, ", ")));
}

}  // namespace kw
