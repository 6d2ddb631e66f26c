#include "compile/request/settings.h"

#include <array>

#include "base/error.h"
#include "base/program.h"
#include "base/text.h"
#include "base/units.h"
#include "base/variables.h"
#include "compile/cache/encoding.h"
#include "model/config/cache_limit.h"

namespace kw::cc {
namespace {

constexpr std::uint64_t settings_format = 1;
constexpr std::array cell_fields = {&CellFolders::launcher,      &CellFolders::source,
                                    &CellFolders::temp,          &CellFolders::environment,
                                    &CellFolders::site_packages, &CellFolders::python_include,
                                    &CellFolders::toolkit};

bool switched_on(const Variables& variables, const char* name) {
  const std::string value = to_lower(variables.get(name).value_or("0"));
  return value != "0" && value != "false" && value != "no" && value != "off";
}

std::uint64_t requested_limit(const Variables& variables) {
  const auto text = variables.get("KERNELWHEEL_CACHE_SIZE");
  if (!text) return default_cache_limit;
  if (const auto size = parse_size(*text)) return *size;
  throw Error::usage("KERNELWHEEL_CACHE_SIZE is not a size", format("it is `{}`", *text),
                     "write it as 10G or 500MB");
}

LauncherSettings read_cell_settings(const fs::path& path) {
  const std::string bytes = read_file(path);
  RecordReader record(bytes);
  if (record.number() != settings_format) {
    throw Error("kernelwheel was replaced during this build", {}, "run the build again");
  }
  LauncherSettings settings{.store = record.text(),
                            .cache_enabled = record.number() != 0,
                            .cache_limit = record.number(),
                            .slots = record.text(),
                            .jobs = static_cast<unsigned>(record.number()),
                            .memory = record.number(),
                            .cell = CellFolders()};
  for (const auto field : cell_fields) (*settings.cell).*field = record.text();
  if (record.done()) return settings;
  settings.aim.mode = static_cast<GpuArchMode>(record.number());
  settings.aim.archs = collect(split_any(record.text(), " "), GpuArch::parse);
  if (record.done()) return settings;
  settings.torch = record.text();
  settings.split_ptxas = record.number() != 0;
  return settings;
}

}  // namespace

std::optional<TeamSettings> team_settings(const Variables& variables) {
  const auto address = variables.get("KERNELWHEEL_CACHE_TEAM");
  if (!address) return std::nullopt;
  TeamSettings team = parse_team_address(*address, variables);
  team.read_only |= switched_on(variables, "KERNELWHEEL_CACHE_TEAM_READ_ONLY");
  if (const auto text = variables.get("KERNELWHEEL_CACHE_TEAM_TIMEOUT")) {
    team.timeout = parse_duration(*text).value_or(parse_duration(*text + "s").value_or(0));
    if (team.timeout <= 0) {
      throw Error::usage(format("KERNELWHEEL_CACHE_TEAM_TIMEOUT is {}", *text),
                         "that is not a length of time above 0", "write it like 30s or 2m");
    }
  }
  return team;
}

fs::path store_folder(const fs::path& cache_dir) {
  return cache_dir / "compile";
}

LauncherSettings standalone_settings(const fs::path& cache_dir, const Variables& variables) {
  LauncherSettings settings{.store = store_folder(cache_dir),
                            .cache_enabled = !switched_on(variables, "KERNELWHEEL_NO_CACHE"),
                            .cache_limit = requested_limit(variables)};
  settings.slots = settings.store;
  return settings;
}

LauncherSettings current_settings(const Variables& variables) {
  const auto path = variables.get(settings_variable);
  LauncherSettings settings =
      path ? read_cell_settings(*path) : standalone_settings(default_cache_dir(), variables);
  settings.team = team_settings(variables);
  settings.verify = switched_on(variables, verify_variable);
  settings.keep_bindings = switched_on(variables, keep_bindings_variable);
  settings.always_witness = switched_on(variables, always_witness_variable);
  settings.keep_paths = switched_on(variables, keep_paths_variable);
  return settings;
}

void write_cell_settings(const fs::path& path, const LauncherSettings& settings) {
  RecordWriter record;
  record.number(settings_format).text(settings.store.native());
  record.number(settings.cache_enabled ? 1 : 0).number(settings.cache_limit);
  record.text(settings.slots.native()).number(settings.jobs).number(settings.memory);
  for (const auto field : cell_fields) record.text((settings.cell.value().*field).native());
  record.number(static_cast<unsigned>(settings.aim.mode)).text(join(settings.aim.archs, " "));
  record.text(settings.torch).number(settings.split_ptxas ? 1 : 0);
  write_file(path, record.bytes());
}

}  // namespace kw::cc
