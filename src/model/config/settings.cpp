#include "model/config/settings.h"

#include <algorithm>

#include "base/program.h"
#include "base/text.h"
#include "base/units.h"
#include "model/config/key_tables.h"
#include "model/gpu/label.h"
#include "model/gpu/toolkit_table.h"
#include "model/plan/placeholders.h"
#include "model/python/policy.h"
#include "model/python/requirement.h"

namespace kw {
namespace {

constexpr std::size_t most_on_axis = 1000;

// An axis keeps the order given, without repeats.
template <typename Parse>
auto read_axis(const Value& value, Parse parse) {
  std::vector<decltype(parse(""))> items;
  const std::vector<std::string> words = value.words();
  if (words.size() > most_on_axis) {
    throw Error(format("`{}` lists {} values", value.key, words.size()),
                format("the limit is {}", most_on_axis), "name fewer in each run");
  }
  for (const std::string& word : words) {
    const auto item = parse(word);
    if (std::ranges::find(items, item) == items.end()) items.push_back(item);
  }
  if (items.empty())
    throw Error(format("`{}` is empty", value.key), {}, "name one, or leave it out");
  return items;
}

Version parse_torch(std::string_view text) {
  const std::string lower = to_lower(text);
  std::string_view rest = lower;
  for (const char* prefix : {"torch", "==", "-"}) consume(rest, prefix);
  const Version version = Version::parse(rest);
  if (!version.local().empty()) {
    throw Error(
        format("torch {} has a local label", version), "the toolkit chooses torch's build",
        format("use torch {} with the toolkit {}", version.without_local(), version.local()));
  }
  const bool lacks_patch = version.release().size() == 2 && version == version.base();
  return lacks_patch ? Version::parse(version.str() + ".0") : version;
}

void set_torch(Settings& settings, const Value& value) {
  const std::string words = to_lower(join(value.words(), " "));
  const bool none = words.empty() || words == "none" || words == "false";
  settings.torch = none ? std::vector<Version>() : read_axis(value, parse_torch);
}

void set_gpu_arch(Settings& settings, const Value& value) {
  using enum Settings::GpuArchGroup;
  const std::string words = canonical_key(join(value.words(), " "));
  settings.gpu_arch_group = words == "all" ? all : words == "all-major" ? all_major : none;
  settings.gpu_arch.clear();
  if (settings.gpu_arch_group == none) settings.gpu_arch = parse_gpu_archs(value.strings());
}

void set_gpu_arch_mode(Settings& settings, const Value& value) {
  settings.gpu_arch_mode = static_cast<GpuArchMode>(choice_of(value, {"ask", "limit", "force"}));
}

void set_environment(Settings& settings, const Value& value) {
  for (const Value& item : value.table()) {
    if (item.key.empty() || item.key.find_first_of("= ") != std::string::npos) {
      throw Error(format("\"{}\" cannot be the name of a variable", item.key));
    }
    settings.environment[item.key] = item.string();
    if (item.key == "TORCH_CUDA_ARCH_LIST") set_gpu_arch(settings, item);
  }
}

// A bare `cmake.build-type = "Release"` is a nested table to TOML, but one name to a backend.
void add_config_settings(Settings& settings, const Value& value, const std::string& prefix) {
  for (const Value& item : value.table()) {
    if (item.kind == Value::Kind::table) {
      add_config_settings(settings, item, prefix + item.key + ".");
    } else {
      settings.config_settings[prefix + item.key] = item.strings();
    }
  }
}

void set_platform(Settings& settings, const Value& value) {
  const std::string platform = replace_all(to_lower(trim(value.string())), "-", "_");
  settings.platform.reset();
  if (platform == "auto") return;
  if (!PlatformTag::try_parse(platform)) {
    throw Error(format("\"{}\" is not a platform", value.text), {},
                "write it like manylinux_2_28; repair = false keeps the linux tag");
  }
  settings.platform = platform;
}

void set_label(Settings& settings, const Value& value) {
  settings.label = value.text == "false" ? "" : trim(value.string());
  expand_label(settings.label, Toolkit::parse("cu130"), Version::parse("2.11.0"));
}

void set_cache_size(Settings& settings, const Value& value) {
  const auto size = parse_size(value.string());
  if (!size || *size == 0) {
    throw Error(format("\"{}\" is not a size", value.text), {}, "write it like 10GB or 500MB");
  }
  settings.cache_size = *size;
}

void set_jobs(Settings& settings, const Value& value) {
  const auto jobs = parse_number(trim(value.string()));
  if (!jobs || *jobs == 0 || *jobs > 4096) {
    throw Error(format("\"{}\" is not a number of jobs", value.text), {},
                "use a whole number from 1");
  }
  settings.jobs = static_cast<unsigned>(*jobs);
}

template <double Settings::* Timeout>
void set_timeout(Settings& settings, const Value& value) {
  const std::string text = to_lower(trim(value.string()));
  auto seconds = parse_duration(text == "none" || text == "false" ? "0" : text);
  if (!seconds) seconds = parse_duration(text + "s");
  if (!seconds) {
    throw Error(format("\"{}\" is not a length of time", value.text), {},
                "write it like 90s, 30m or 2h; none sets no limit");
  }
  settings.*Timeout = *seconds;
}

void set_staging(Settings& settings, const Value& value) {
  using enum Settings::Staging;
  const std::string word = to_lower(trim(value.string()));
  if (word != "auto" && word != "copy" && word != "mount")
    throw Error(format("\"{}\" is not a way to stage", value.text), {}, "use auto, copy or mount");
  settings.staging = word == "copy" ? copy : word == "mount" ? mount : automatic;
}

std::vector<Key> general_keys() {
  using enum Key::Scope;
  using enum Key::Type;
  using S = Settings;
  return {
      {"python", axis, list, "Python versions, such as 3.12 or cp313t. Default: that of python3",
       [](S& s, const Value& v) { s.python = read_axis(v, PythonVersion::parse); }},
      {"torch", axis, list,
       "torch versions, or none. Default: the newest for the toolkit, if the project uses torch",
       set_torch},
      {"toolkit", axis, list, "Toolkits, such as cuda-13.0 or cpu. Default: the installed one",
       [](S& s, const Value& v) { s.toolkit = read_axis(v, Toolkit::parse); }},
      {"cpu-arch", axis, list, "x86_64 or aarch64. Default: this machine's",
       [](S& s, const Value& v) { s.cpu_arch = read_axis(v, parse_cpu_arch); }},

      {"skip", cell, off_by_default, "In an override: leave the selected cells out",
       set_switch<&S::skip>, false},
      {"gpu-arch", cell, list,
       "GPU architectures, such as 8.0, 9.0a, 10.0+PTX or H100. Default: the toolkit's list",
       set_gpu_arch},
      {"gpu-arch-mode", cell, text,
       "ask only tells the project; limit also drops other targets; force also adds missing ones. "
       "Default: ask",
       set_gpu_arch_mode},
      {"torch-toolkit", cell, text,
       "The toolkit of the torch build to install, such as cu126. Default: the cell's",
       [](S& s, const Value& v) { s.torch_toolkit = Toolkit::parse(trim(v.string())); }},
      {"torch-overrides", cell, items,
       "Requirements that take the place of torch's own pins. The wheel requires them too",
       set_requirements<&S::torch_overrides>},
      {"torch-index", cell, text,
       "The index to take torch from, also for builds that the tables lack. {toolkit} becomes "
       "cu130",
       set_text<&S::torch_index>},
      {"allow-unknown-toolkit", cell, off_by_default,
       "Use a toolkit version that is neither installed nor in the tables, with the architectures "
       "of gpu-arch",
       set_switch<&S::allow_unknown_toolkit>},
      {"build-requires", cell, items,
       "Packages to install besides the project's build requirements",
       set_requirements<&S::build_requires>},
      {"environment", cell, table, "Variables for the build and the tests", set_environment},
      {"config-settings", cell, table, "Settings for the build backend (PEP 517)",
       [](S& s, const Value& v) { add_config_settings(s, v, ""); }},
      {"label", cell, text,
       "The local version label; empty for none. Default: {toolkit}torch{torch}", set_label},
      {"repair", cell, on_by_default, "Bundle libraries, set run paths and give a manylinux tag",
       set_switch<&S::repair>},
      {"platform", cell, text,
       "The platform tag, such as manylinux_2_28. Default: the oldest that the wheel meets",
       set_platform},
      {"exclude-libraries", cell, list, "Globs of library names never to bundle",
       set_words<&S::exclude_libraries>},
      {"include-libraries", cell, list,
       "Globs of library names to bundle although a package provides them",
       set_words<&S::include_libraries>},
      {"require", cell, items, "Globs that must each match a file in the wheel",
       set_strings<&S::require>},
      {"check", cell, Key::Type::table, "What `check` should accept; see check.md",
       [](Settings& settings, const Value& value) { settings.check.read(value); }, false},
      {"test-import", cell, list,
       "Modules to import. Default: the wheel's packages and extension modules",
       set_words<&S::test_import>},
      {"test-requires", cell, items, "Packages to install for test-command",
       set_requirements<&S::test_requires>},
      {"test-command", cell, text,
       "A shell command to run with the wheel installed. Takes {project} and {wheel}",
       set_text<&S::test_command>},
      {"build-timeout", cell, text,
       "The time that a cell may take to make its wheel, such as 2h. Default: none",
       set_timeout<&S::build_timeout>, true, false},
      {"test-timeout", cell, text,
       "The time that a cell may take to install and test its wheel. Default: none",
       set_timeout<&S::test_timeout>, true, false},

      {"skip-missing-python", run, off_by_default,
       "Leave out the cells of a Python that is not installed",
       set_switch<&S::skip_missing_python>},
      {"source-root", run, folder,
       "The folder to stage, if the build reads files above the project",
       set_text<&S::source_root>},
      {"source-exclude", run, items, "Globs of paths, relative to the project, not to stage",
       set_strings<&S::source_exclude>},
      {"staging", run, text,
       "How each cell gets its own source: copy, mount or auto. Default: auto", set_staging},
      {"out", run, folder, "Where each cell's folder of results goes. Default: wheelhouse",
       set_text<&S::out>},
      {"cache-dir", run, folder, "The cache folder. Default: kernelwheel in the XDG cache",
       set_text<&S::cache_dir>},
      {"work-dir", run, folder, "Environments and staged copies. Default: work in the cache folder",
       set_text<&S::work_dir>},
      {"download-dir", run, folder, "uv's download cache. Default: uv's own",
       set_text<&S::download_dir>},
      {"temp-dir", run, folder, "Temporary files. Default: in the work folder",
       set_text<&S::temp_dir>},
      {"cache", run, on_by_default, "Use the compile cache", set_switch<&S::cache>},
      {"cache-size", run, text, "The compile cache's size limit. Default: 10GB", set_cache_size},
      {"jobs", run, text, "Compiles at a time, over all cells. Default: one a core", set_jobs},
  };
}

std::vector<Key> make_keys() {
  std::vector<Key> keys;
  for (const auto part : {general_keys, wheel_keys, toolchain_keys, container_keys, overlay_keys,
                          cluster_keys, backend_keys}) {
    std::ranges::move(part(), std::back_inserter(keys));
  }
  return keys;
}

}  // namespace

std::size_t choice_of(const Value& value, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, to_lower(trim(value.string())));
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  throw Error(format("`{}` cannot be \"{}\"", value.key, value.text), {},
              format("use one of {}", join(choices, ", ")));
}

std::vector<std::string> requirements_of(const Value& value) {
  Placeholders ones = placeholders_of({});
  for (auto& [name, text] : ones) text = "1.0";
  std::vector<std::string> texts = value.strings();
  for (const std::string& text : texts) {
    if (!Requirement::try_parse(fill_in(text, ones))) {
      throw Error(format("\"{}\" is not a requirement", text), {},
                  "write one an item, like [\"numpy>=2\", \"pytest\"]");
    }
  }
  return texts;
}

fs::path Settings::cache_folder() const {
  return cache_dir.empty() ? default_cache_dir() : cache_dir;
}

fs::path Settings::work_folder() const {
  return fs::weakly_canonical(work_dir.empty() ? cache_folder() / "work" : work_dir);
}

std::vector<GpuArch> Settings::gpu_archs_of(const ToolkitFacts& facts) const {
  if (gpu_arch_group == GpuArchGroup::none) return gpu_arch;
  return every_cuda_arch(facts, gpu_arch_group == GpuArchGroup::all_major);
}

const std::vector<Key>& all_keys() {
  static const std::vector<Key> keys = make_keys();
  return keys;
}

const Key* find_key(const std::string& name) {
  const auto found = std::ranges::find(all_keys(), name, &Key::name);
  return found == all_keys().end() ? nullptr : &*found;
}

}  // namespace kw
