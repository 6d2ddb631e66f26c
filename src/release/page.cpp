#include "release/page.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/embedded.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "format/wheel/record_file.h"
#include "model/gpu/torch_table.h"
#include "release/install_command.h"
#include "release/links.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;
using Wheels = std::vector<const ReleasedWheel*>;

// The script puts the page's own address in its place.
constexpr const char* own_address = "INDEX_URL";

// Many wheels have the same findings and GPUs, so the page holds each such value once.
class SharedValues {
 public:
  std::size_t place_of(const Json& value) {
    const auto [found, is_new] = places_.emplace(compact_json(value), values_.size());
    if (is_new) values_.push_back(value);
    return found->second;
  }
  const Json& values() const { return values_; }

 private:
  std::map<std::string, std::size_t> places_;
  Json values_ = Json::array();
};

// Those that a wheel for many Pythons is offered for: all that a tag or a release of torch names.
std::set<PythonVersion> known_pythons(const IndexState& state) {
  std::set<PythonVersion> pythons;
  for (const TorchRelease& release : torch_releases())
    pythons.insert(release.pythons.begin(), release.pythons.end());
  for (const ReleasedWheel& wheel : state.wheels) {
    if (const auto python = PythonVersion::try_parse(wheel.name.abi_tags.front()))
      pythons.insert(*python);
  }
  return pythons;
}

Json describe_wheel(const ReleasedWheel& wheel, const std::set<PythonVersion>& pythons,
                    const std::string& url, SharedValues& shared) {
  const Json stored = wheel_json(wheel);
  Json cpus = Json::object();
  std::vector<PythonVersion> of_torch;
  for (const CpuArch cpu : {CpuArch::x86_64, CpuArch::aarch64}) {
    if (!wheel.serves(cpu)) continue;
    const TorchInstall torch = torch_for(wheel, cpu);
    const auto glibc = wheel.oldest_glibc(cpu);
    of_torch = torch.pythons;
    cpus[cpu_arch_name(cpu)] = {{"glibc", or_null(glibc ? glibc->str() : "")},
                                {"torch", or_null(format_command(torch.arguments))}};
  }
  const bool for_one_python = wheel.name.abi_tags.front().starts_with("cp");
  Json served = Json::array();
  for (const PythonVersion& python : pythons) {
    const bool has_torch = of_torch.empty() || std::ranges::count(of_torch, python) != 0;
    if (wheel.serves(python) && (for_one_python || has_torch)) served.push_back(python.str());
  }
  Json json = {
      {"file", wheel.name.str()},
      {"href",
       wheel.url.empty() ? quote_path((wheel.folder() / wheel.name.str()).native()) : wheel.url},
      {"variant", wheel.variant},
      {"torch", stored.at("torch")},
      {"toolkit", or_null(wheel.toolkit_title())},
      {"lacks_kernels", wheel.lacks_kernels()},
      {"size", wheel.size},
      {"builds", stored.at("builds")},
      {"pythons", shared.place_of(served)},
      {"cpus", shared.place_of(cpus)},
      {"commands",
       shared.place_of({{"pip", format_command(wheel_arguments(wheel, Installer::pip, url))},
                        {"uv", format_command(wheel_arguments(wheel, Installer::uv, url))}})}};
  for (const char* key : {"requires_torch", "gpus", "target_sizes", "findings", "tests"})
    json[key] = shared.place_of(stored.at(key));
  return json;
}

Json describe_gpus(const IndexState& state) {
  std::set<GpuArch> archs;
  for (const ReleasedWheel& wheel : state.wheels) {
    for (const GpuSupport& gpu : wheel.gpus) archs.insert(gpu.arch);
  }
  Json gpus = Json::array();
  for (const GpuArch& arch : archs)
    gpus.push_back({{"arch", arch.str()}, {"name", arch.name()}, {"names", gpu_for(arch).names}});
  return gpus;
}

// Releases by project, the newest first; in each, the wheels that installers prefer come first.
Json page_data(const IndexState& state) {
  std::map<std::string, std::map<Version, Wheels, std::greater<>>> projects;
  for (const ReleasedWheel& wheel : state.wheels)
    projects[wheel.project][wheel.version.without_local()].push_back(&wheel);
  const std::set<PythonVersion> pythons = known_pythons(state);
  const std::string url = state.url.empty() ? own_address : state.url;
  SharedValues shared;
  Json releases = Json::array();
  for (auto& [project, versions] : projects) {
    for (auto& [version, wheels] : versions) {
      std::ranges::stable_sort(wheels, [](const auto* left, const auto* right) {
        return installers_prefer(*left, *right);
      });
      Json described = Json::array();
      for (const ReleasedWheel* wheel : wheels)
        described.push_back(describe_wheel(*wheel, pythons, url, shared));
      releases.push_back({{"project", project},
                          {"version", version.str()},
                          {"prerelease", version.is_prerelease()},
                          {"summary", wheels.front()->summary},
                          {"wheels", std::move(described)}});
    }
  }
  return {{"releases", std::move(releases)},
          {"gpus", describe_gpus(state)},
          {"shared", shared.values()}};
}

// How a Content-Security-Policy names the one inline script or style that may apply.
std::string policy_source(std::string_view text) {
  const std::string hash = record_hash(sha256(text)).substr(std::string_view("sha256=").size());
  return format("'sha256-{}='", replace_all(replace_all(hash, "-", "+"), "_", "/"));
}

// In one pass, so that nothing that was filled in is taken for a {{name}}.
std::string fill(std::string_view pattern, const std::map<std::string, std::string>& values) {
  std::string text;
  for (auto at = pattern.find("{{"); at != std::string_view::npos; at = pattern.find("{{")) {
    const std::size_t end = pattern.find("}}", at);
    text += pattern.substr(0, at);
    text += values.at(std::string(pattern.substr(at + 2, end - at - 2)));
    pattern.remove_prefix(end + 2);
  }
  return text.append(pattern);
}

}  // namespace

std::string render_page(const IndexState& state) {
  std::set<std::string> projects;
  std::set<std::string> links;
  for (const ReleasedWheel& wheel : state.wheels) {
    projects.insert(wheel.project);
    links.insert(format("<li><a href=\"{0}/\">{0}</a></li>", escape_html(wheel.variant)));
  }
  const std::string style(embedded_file("src/release/page.css"));
  const std::string script(embedded_file("src/release/page.js"));
  return fill(
      embedded_file("src/release/page.html"),
      {{"title", escape_html(join(projects, ", "))},
       {"variants", join(links, "\n")},
       {"policy", format("default-src 'none'; base-uri 'none'; img-src data:; style-src {}; "
                         "script-src {}",
                         policy_source(style), policy_source(script))},
       {"style", style},
       {"script", script},
       // Without a "<", no text from a wheel can end the element that holds the data.
       {"data", replace_all(compact_json(page_data(state)), "<", "\\u003c")}});
}

}  // namespace kw
