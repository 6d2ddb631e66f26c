#include "model/merged_tests.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json.h"
#include "base/read_json.h"
#include "base/text.h"

namespace kw {
namespace {

constexpr std::uint64_t merged_tests_schema = 1;

fs::path merged_tests_file(const fs::path& wheel) {
  return wheel.native() + ".tests.json";
}

}  // namespace

std::vector<TestRun> read_merged_tests(const fs::path& wheel, const std::string& sha256) {
  const auto text = try_read_file(merged_tests_file(wheel));
  if (!text) return {};
  try {
    const auto json = parse_json(*text);
    if (whole_number(json.at("schema")) != merged_tests_schema)
      throw Error("a newer kernelwheel wrote it");
    return json.at("wheel_sha256") == sha256 ? test_runs_of(json.at("tests"))
                                             : std::vector<TestRun>();
  } catch (const std::exception& error) {
    throw Error(format("{} cannot be read", merged_tests_file(wheel)), error.what(),
                "copy it again, or remove it and run `kernelwheel test`");
  }
}

void add_merged_tests(const fs::path& wheel, const std::string& sha256,
                      const std::vector<TestRun>& runs) {
  // Machines with other GPUs may test the same folder.
  const FileLock lock = FileLock::acquire(wheel.parent_path() / ".tests.lock");
  std::vector<TestRun> all = read_merged_tests(wheel, sha256);
  for (const TestRun& run : runs) add_test_run(run, all);
  write_file(merged_tests_file(wheel), dump_json({{"schema", merged_tests_schema},
                                                  {"wheel_sha256", sha256},
                                                  {"tests", test_runs_json(all)}}));
}

}  // namespace kw
