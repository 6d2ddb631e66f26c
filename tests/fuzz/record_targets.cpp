#include "matrix/record/build_record.h"
#include "matrix/record/earlier_build.h"
#include "matrix/report/report.h"
#include "matrix/run/job_files.h"
#include "model/merged_tests.h"
#include "model/merged_wheel.h"
#include "release/index_state.h"
#include "release/page.h"
#include "repair/sbom.h"
#include "targets.h"

namespace kw::fuzz {
namespace {

void build_record(std::string_view input) {
  const fs::path folder = folder_with({record_name}, input);
  accepts([&] { read_build_summary(folder); });
  Cell cell;
  cell.settings.toolchains.from_record = folder;
  read_earlier_build(cell);
}

void index_state(std::string_view input) {
  const auto written = [](std::string_view text) {
    const IndexState state =
        read_index_state(folder_with({index_state_name}, text)).value_or(IndexState());
    render_page(state);
    return format_index_state(state);
  };
  const std::string once = written(input);
  require(accepts([&] { require(written(once) == once, "an index keeps its contents"); }),
          "an index that we wrote opens");
}

void merged_manifest(std::string_view input) {
  const MergedWheel merged = MergedWheel::parse(input);
  merged.common_torches();
  require(MergedWheel::parse(merged.json()).describe() == merged.describe(),
          "a merged wheel's list keeps its cells");
}

void merged_tests(std::string_view input) {
  read_merged_tests(folder_with({"a.whl.tests.json"}, input) / "a.whl", "");
}

void job_files(std::string_view input) {
  const fs::path stem = folder_with({"job.events"}, input) / "job";
  Progress progress(1);
  for (const CellResult& result : JobEventReader(stem).replay(progress))
    results_text({result}, 0, false);
}

void earlier_sbom(std::string_view input) {
  make_sbom(WheelName::parse("p-1-py3-none-any.whl"), {}, std::string(input), "/nowhere");
}

}  // namespace

Targets record_targets() {
  return {
      {"records",
       each<build_record, index_state, merged_manifest, merged_tests, job_files, earlier_sbom>}};
}

}  // namespace kw::fuzz
