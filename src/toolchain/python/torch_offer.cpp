#include "toolchain/python/torch_offer.h"

#include <algorithm>
#include <set>

#include "base/secrets.h"
#include "base/text.h"
#include "base/url.h"
#include "format/wheel/wheel_name.h"
#include "model/document.h"
#include "toolchain/python/uv.h"

namespace kw {

namespace {

// uv leaves out the wheels of Pythons before the one that it is given, and refuses one that torch
// does not allow.
std::vector<WheelName> wheels_of_torch(const Uv& uv, const std::string& pin,
                                       const std::string& index) {
  constexpr unsigned oldest = 9;
  constexpr unsigned newest = 24;
  for (unsigned minor = oldest;; ++minor) {
    std::string lock;
    try {
      lock = uv.resolve(pin,
                        {"--universal", "--no-deps", "--format=pylock.toml",
                         format("--python-version=3.{}", minor)},
                        index);
    } catch (const Error& error) {
      if (minor < newest && contains(error.cause(), "Python")) continue;
      throw;
    }
    std::vector<WheelName> wheels;
    const Value document = parse_toml(lock, "uv's answer");
    for (const Value& package : document.at("packages").items) {
      for (const Value& wheel : package.at("wheels").items) {
        const Value& place = wheel.at(wheel.find("url") != nullptr ? "url" : "path");
        wheels.push_back(
            WheelName::parse(percent_decoded(split(split(place.string(), '?')[0], '/').back())));
      }
    }
    return wheels;
  }
}

void add_libraries(const std::string& pins, TorchOffer& offer) {
  for (const std::string& line : split_lines(pins)) {
    const std::vector<std::string> words = split_any(line, "= ");
    if (words.size() < 2 || !words[0].starts_with("nvidia-")) continue;
    offer.libraries.push_back(words[0]);
    const auto version = Version::try_parse(words[1]);
    if (version && matches_any({"nvidia-cuda-runtime", "nvidia-cuda-runtime-cu*"}, words[0]))
      offer.toolkit = Toolkit::parse(version->series());
  }
}

}  // namespace

TorchOffer ask_for_torch(const Version& torch, CpuArch cpu, const std::string& index,
                         const Settings& settings, const Host& host) {
  const TempDir folder;
  const Log log(folder.path() / "log", host);
  const Uv uv(find_uv(host), host, settings.download_dir, settings.cache_folder(), log);
  const std::string pin = format("torch=={}", torch);
  try {
    TorchOffer offer{.index = index};
    std::set<PythonVersion> pythons;
    std::string label;
    for (const WheelName& wheel : wheels_of_torch(uv, pin, index)) {
      const auto python = PythonVersion::try_parse(wheel.abi_tags.front());
      if (!python || !matches_glob("*linux*_" + cpu_arch_name(cpu), wheel.platform_tags.front()))
        continue;
      pythons.insert(*python);
      label = Version::parse(wheel.version).local();
    }
    if (pythons.empty()) throw Error(format("it has no wheel for {}", cpu_arch_name(cpu)));
    offer.pythons.assign(pythons.begin(), pythons.end());
    if (label.empty() || label.starts_with("cu")) {
      const auto plain = std::ranges::find(offer.pythons, false, &PythonVersion::free_threaded);
      add_libraries(
          uv.resolve(pin,
                     {"--no-annotate",
                      format("--python-version=3.{}",
                             (plain == offer.pythons.end() ? offer.pythons[0] : *plain).minor),
                      format("--python-platform={}-manylinux_2_39", cpu_arch_name(cpu))},
                     index, Uv::Others::too),
          offer);
    }
    if (!label.empty()) offer.toolkit = Toolkit::parse(label);
    return offer;
  } catch (const Error& error) {
    throw Error(
        format("{} does not offer it", hide_secrets(index.empty() ? uv.default_index() : index)),
        error.cause().empty() ? error.what() : error.cause());
  }
}

}  // namespace kw
