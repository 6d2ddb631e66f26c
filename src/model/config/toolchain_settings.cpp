#include <algorithm>
#include <array>

#include "model/config/key_tables.h"

namespace kw {
namespace {

void set_provide(Settings& settings, const Value& value) {
  using enum ToolchainSettings::Provide;
  const std::string word = to_lower(trim(value.string()));
  if (word == "auto" || word == "true") {
    settings.toolchains.provide = automatic;
  } else if (word == "never" || word == "false") {
    settings.toolchains.provide = never;
  } else if (word == "always") {
    settings.toolchains.provide = always;
  } else {
    throw Error(format("\"{}\" does not say when to provide a toolchain", value.text), {},
                "use auto, never or always");
  }
}

void set_gcc(Settings& settings, const Value& value) {
  const std::string lower = to_lower(trim(value.string()));
  std::string_view version = lower;
  for (const char* prefix : {"gcc", "-", " "}) consume(version, prefix);
  const auto is_number = [](const std::string& part) { return parse_number(part).has_value(); };
  if (!std::ranges::all_of(split(version, '.'), is_number))
    throw Error(format("\"{}\" is not a GCC version", value.text), {}, "write it like 13 or 13.4");
  settings.toolchains.gcc = version;
}

// A name with an optional version. A channel or a URL would lead past conda-channel.
template <std::vector<std::string> ToolchainSettings::* Packages>
void set_conda_packages(Settings& settings, const Value& value) {
  (settings.toolchains.*Packages).clear();
  for (const std::string& text : value.strings()) {
    const std::string spec = to_lower(trim(text));
    const bool has_version = spec.find_first_of("=<>") != std::string::npos;
    for (const std::string& word : has_version ? std::vector{spec} : split_list(spec)) {
      if (word.starts_with('-') ||
          word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.=<>!*, ") !=
              std::string::npos) {
        throw Error(format("\"{}\" is not a package of conda-forge", text), {},
                    "write one an item, like [\"libcublas-dev\", \"nccl>=2.27\"]");
      }
      (settings.toolchains.*Packages).push_back(word);
    }
  }
}

// The message leaves the text out, as a mistyped URL may hold a password.
template <std::string ToolchainSettings::* Mirror>
void set_mirror(Settings& settings, const Value& value) {
  std::string url(trim(value.string()));
  while (url.ends_with('/')) url.pop_back();
  const auto has_scheme = [&](const char* scheme) { return to_lower(url).starts_with(scheme); };
  const std::array schemes = {"https://", "http://", "file:///"};
  const bool is_url = std::ranges::any_of(schemes, has_scheme) &&
                      url.find_first_of(" \t\n\"'") == std::string::npos;
  if (!url.empty() && !is_url) {
    throw Error(format("`{}` is not a URL", value.key), {},
                "begin it with https://, http:// or file:///, and write a space as %20");
  }
  settings.toolchains.*Mirror = url;
}

void set_fetch_content(Settings& settings, const Value& value) {
  for (const Value& item : value.table()) {
    if (item.key.empty() || matches_glob("*[!a-z0-9_.+-]*", to_lower(item.key))) {
      throw Error(format("\"{}\" is not a name of FetchContent's", item.key), {},
                  "use the first argument of its FetchContent_Declare");
    }
    settings.toolchains.fetch_content[to_lower(item.key)] = item.string();
  }
}

void set_nvcc_threads(Settings& settings, const Value& value) {
  const auto threads = parse_number(trim(value.string()));
  if (!threads || *threads > 1024) {
    throw Error(format("\"{}\" is not a number of threads", value.text), {},
                "use a whole number; 0 sets no limit");
  }
  settings.toolchains.nvcc_threads = static_cast<unsigned>(*threads);
}

}  // namespace

std::vector<Key> toolchain_keys() {
  using enum Key::Scope;
  using enum Key::Type;
  using T = ToolchainSettings;
  constexpr auto own = &Settings::toolchains;
  return {
      {"provide", cell, text,
       "When to take the toolkit, GCC and Python from conda-forge: auto, never or always",
       set_provide},
      {"gcc", cell, text, "Build with this GCC of conda-forge, such as 13", set_gcc},
      {"toolkit-packages", cell, items,
       "More packages of conda-forge for a provided toolkit, such as libcufft-dev",
       set_conda_packages<&T::toolkit_packages>},
      {"native-requires", cell, items,
       "Libraries of conda-forge that the build needs, such as libhwloc or rdma-core",
       set_conda_packages<&T::native_requires>},
      {"cmake-args", cell, items, "Arguments for CMake, put before those of CMAKE_ARGS",
       set_strings<own, &T::cmake_args>},
      {"profile", cell, off_by_default, "Keep traces of CMake and of ninja beside the wheel",
       set_switch<own, &T::profile>},

      {"share-across-torch", cell, on_by_default,
       "Share compiles between the matrix's torch versions",
       set_switch<own, &T::share_across_torch>},
      {"split-ptxas", cell, on_by_default, "Let ptxas use several threads for a large file",
       set_switch<own, &T::split_ptxas>},
      {"from-record", run, folder,
       "Use the exact toolchain and packages of a build-record.json, or of a folder of results",
       set_text<own, &T::from_record>},
      {"conda-channel", run, text, "The URL of a mirror of conda-forge",
       set_mirror<&T::conda_channel>},
      {"pip-index", run, text, "The URL of a mirror of PyPI. Default: uv's or pip's setting",
       set_mirror<&T::pip_index>},
      {"rocm-index", run, text, "The URL of an index with AMD's ROCm packages. Default: AMD's",
       set_mirror<&T::rocm_index>},
      {"github-mirror", run, text, "The URL that stands for https://github.com in the build",
       set_mirror<&T::github_mirror>},
      {"yum-mirror", run, text, "The URL of a mirror of a container image's yum repositories",
       set_mirror<&T::yum_mirror>},
      {"fetch-content", run, folders,
       "Local trees to use in the place of what CMake's FetchContent downloads", set_fetch_content},
      {"build-dir", run, folder, "Keep each cell's CMake or Meson build folder here between runs",
       set_text<own, &T::build_dir>},
      {"nvcc-threads", run, text, "Steps of one nvcc compile at a time. Default: as jobs allows",
       set_nvcc_threads},
  };
}

}  // namespace kw
