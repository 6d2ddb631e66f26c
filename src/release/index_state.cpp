#include "release/index_state.h"

#include "base/json.h"
#include "base/read_json.h"
#include "base/text.h"
#include "model/finding_json.h"
#include "release/variant.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::uint64_t schema_number = 1;

std::string text_field(const Json& json, const char* key) {
  const Json& value = json.at(key);
  return value.is_null() ? std::string() : value.get<std::string>();
}

template <typename T>
Json str_or_null(const std::optional<T>& value) {
  return value ? Json(value->str()) : Json();
}

template <typename T>
std::optional<T> parse_if_set(const Json& json, const char* key) {
  const std::string text = text_field(json, key);
  return text.empty() ? std::nullopt : std::optional(T::parse(text));
}

// The value, up to `last`, that `name_of` spells so.
template <typename Enum>
Enum parse_name(const std::string& name, std::string_view (*name_of)(Enum), Enum last) {
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (name_of(static_cast<Enum>(i)) == name) return static_cast<Enum>(i);
  }
  throw Error(format("\"{}\" has no meaning there", name));
}

void read_details(const Json& json, ReleasedWheel& wheel) {
  for (const auto& [arch, verdict] : json.at("gpus").items()) {
    wheel.gpus.push_back({GpuArch::parse(arch),
                          parse_name(verdict.at(0), support_name, Support::unknown),
                          whole_number_as<unsigned>(verdict.at(1))});
  }
  // Earlier indexes do not say.
  wheel.may_have_other_kernels = json.value("other_kernels", true);
  for (const auto& [target, sizes] : json.at("target_sizes").items())
    wheel.sizes.push_back({target, whole_number(sizes.at(0)), whole_number(sizes.at(1))});
  for (const Json& finding : json.at("findings")) {
    wheel.findings.push_back(
        {finding.at("code"), parse_name(finding.at("severity"), severity_name, Severity::note),
         text_field(finding, "member"), finding.at("message"), finding.at("hint")});
  }
  wheel.tests = test_runs_of(json.value("tests", Json::array()));
  for (const Json& build : json.at("builds")) {
    BuildTimes& times = wheel.builds.emplace_back(
        BuildTimes{build.at("cell"), whole_number_as<std::int64_t>(build.at("started"))});
    for (const Json& step : build.at("steps"))
      times.step_seconds.emplace_back(step.at(0), step.at(1));
  }
}

ReleasedWheel read_wheel(const Json& json) {
  ReleasedWheel wheel = ReleasedWheel::named(json.at("file"));
  wheel.variant = json.at("variant");
  if (!is_variant_name(wheel.variant)) throw Error(format("{} is no variant", wheel.variant));
  wheel.stack = {parse_if_set<Toolkit>(json, "toolkit"), parse_if_set<Version>(json, "torch"),
                 json.at("toolkit_is_major")};
  wheel.built_with_torch = parse_if_set<Version>(json, "built_with_torch");
  wheel.summary = text_field(json, "summary");
  wheel.requires_python = text_field(json, "requires_python");
  for (const Json& text : json.at("requires_torch"))
    wheel.torch_requirements.push_back(Requirement::try_parse(text.get<std::string>()).value());
  wheel.size = whole_number(json.at("size"));
  wheel.sha256 = json.at("sha256");
  wheel.metadata_sha256 = json.at("metadata_sha256");
  wheel.url = text_field(json, "url");
  // Earlier indexes have none of these.
  for (const Json& series : json.value("merged_torch", Json::array()))
    wheel.merged_torches.push_back(Version::parse(series.get<std::string>()));
  if (json.contains("yanked")) wheel.yanked = json.at("yanked").get<std::string>();
  wheel.also_in = json.value("also_in", "");
  wheel.variant_label = json.value("variant_label", "");
  if (!wheel.variant_label.empty())
    wheel.variant_properties = compact_json(json.at("variant_properties"));
  for (const std::string& name : {wheel.also_in, wheel.variant_label}) {
    if (!name.empty() && !is_variant_name(name)) throw Error(format("{} is no variant", name));
  }
  read_details(json, wheel);
  return wheel;
}

}  // namespace

Json wheel_json(const ReleasedWheel& wheel) {
  Json json = {{"file", wheel.name.str()},
               {"variant", wheel.variant},
               {"toolkit", str_or_null(wheel.stack.toolkit)},
               {"toolkit_is_major", wheel.stack.names_only_major},
               {"torch", str_or_null(wheel.stack.torch)},
               {"built_with_torch", str_or_null(wheel.built_with_torch)},
               {"summary", or_null(wheel.summary)},
               {"requires_python", or_null(wheel.requires_python)},
               {"requires_torch", Json::array()},
               {"size", wheel.size},
               {"sha256", wheel.sha256},
               {"metadata_sha256", wheel.metadata_sha256},
               {"url", or_null(wheel.url)},
               {"gpus", Json::object()},
               {"other_kernels", wheel.may_have_other_kernels},
               {"target_sizes", Json::object()},
               {"findings", findings_as_json(wheel.findings)},
               {"builds", Json::array()},
               {"tests", test_runs_json(wheel.tests)}};
  if (!wheel.merged_torches.empty())
    json["merged_torch"] = collect(wheel.merged_torches, &Version::str);
  if (wheel.yanked) json["yanked"] = *wheel.yanked;
  if (!wheel.also_in.empty()) json["also_in"] = wheel.also_in;
  if (!wheel.variant_label.empty()) {
    json["variant_label"] = wheel.variant_label;
    json["variant_properties"] = parse_json(wheel.variant_properties);
  }
  for (const Requirement& requirement : wheel.torch_requirements)
    json["requires_torch"].push_back(requirement.str());
  for (const GpuSupport& gpu : wheel.gpus)
    json["gpus"][gpu.arch.str()] = Json::array({support_name(gpu.support), gpu.driver});
  for (const TargetSize& part : wheel.sizes)
    json["target_sizes"][part.target] = Json::array({part.size, part.compressed_size});
  for (const BuildTimes& build : wheel.builds) {
    json["builds"].push_back(
        {{"cell", build.cell}, {"started", build.started}, {"steps", build.step_seconds}});
  }
  return json;
}

std::optional<IndexState> read_index_state(const fs::path& folder) {
  const fs::path path = folder / index_state_name;
  if (!is_file(path)) return std::nullopt;
  const std::string text = read_file(path);
  Json json;
  try {
    json = parse_json(text);
    if (whole_number(json.at("schema")) <= schema_number) {
      IndexState state{text_field(json, "url")};
      for (const Json& wheel : json.at("wheels")) state.wheels.push_back(read_wheel(wheel));
      return state;
    }
  } catch (const std::exception& error) {
    throw Error(format("{} is damaged", path), error.what(),
                "restore it from where the index is served; it lists all earlier releases");
  }
  throw Error(
      format("{} is of a later kernelwheel", path),
      format("its format is {}, and this one reads {}", json["schema"].dump(), schema_number),
      "update kernelwheel");
}

IndexState IndexState::on_offer() && {
  std::erase_if(wheels, [](const ReleasedWheel& wheel) {
    return wheel.yanked || !wheel.variant_label.empty();
  });
  return std::move(*this);
}

std::string format_index_state(const IndexState& state) {
  std::vector<std::string> lines = collect(
      state.wheels, [](const ReleasedWheel& wheel) { return compact_json(wheel_json(wheel)); });
  return format("{{\"schema\":{},\"url\":{},\"wheels\":[\n{}\n]}}\n", schema_number,
                compact_json(or_null(state.url)), join(lines, ",\n"));
}

}  // namespace kw
