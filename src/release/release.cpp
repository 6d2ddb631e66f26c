#include "release/release.h"

#include <algorithm>

#include "base/scratch.h"
#include "base/text.h"
#include "release/gpu_families.h"
#include "release/index.h"
#include "release/reshaped_set.h"
#include "release/set_rules.h"
#include "release/twins.h"
#include "release/wheel_variants.h"

namespace kw {
namespace {

// Two outputs in one folder would wait for each other's lock, and one in the input would be read.
std::vector<fs::path> distinct_outputs(const ReleaseRequest& request) {
  if (!is_folder(request.wheels.folder)) {
    throw Error(format("{} is not a folder", request.wheels.folder), {},
                "name the folder that holds the wheels, such as wheelhouse");
  }
  std::vector<fs::path> folders = {fs::canonical(request.wheels.folder)};
  for (const fs::path& output : {request.index, request.assets, request.pypi}) {
    if (output.empty()) continue;
    const fs::path real = absolute_path(fs::weakly_canonical(absolute_path(output)));
    if (std::ranges::count(folders, real) != 0) {
      throw Error::usage(format("{} is named twice", output), {},
                         "give the wheels and each output a folder of their own");
    }
    folders.push_back(real);
  }
  return {folders.begin() + 1, folders.end()};
}

void reshape(const ReleaseRequest& request, const fs::path& folder, ReleaseResult& result) {
  WheelSet& set = result.set;
  if (request.merge) merge_set(request.wheels, *request.merge, folder / "merged", set);
  if (request.splits_gpus && !result.refused()) split_set(request.wheels, folder / "split", set);
  if (!request.merge || result.refused()) return;
  std::ranges::move(request.try_merged(collect(set.wheels, &Candidate::path)),
                    std::back_inserter(set.findings));
}

}  // namespace

ReleaseResult make_release(ReleaseRequest request) {
  request.wheels.skipped_folders = distinct_outputs(request);
  // Merging writes that pin.
  if (request.merge) request.wheels.ignore.emplace_back("torch-unpinned");
  ReleaseResult result{examine_wheels(request.wheels)};
  WheelSet& set = result.set;
  const auto is_refused = [&] {
    for (Finding& finding : set.findings) {
      if (request.strict) finding.severity = Severity::error;
    }
    sort_findings(set.findings);
    return result.refused();
  };
  if (is_refused()) return result;
  std::optional<Scratch> made;
  if (request.merge || request.splits_gpus || request.has_wheel_variants) {
    reshape(request, made.emplace(request.wheels.settings.temp_dir).path(), result);
    if (is_refused()) return result;
  }

  std::optional<Publication> pypi;
  std::optional<Publication> index;
  std::optional<Publication> assets;
  std::vector<fs::path> twins;
  if (!request.pypi.empty()) {
    const auto chosen = choose_for_pypi(set, request.pypi_variant);
    twins = stage_twins(chosen, request.pypi_size_limit, pypi.emplace(request.pypi), set.findings);
    if (is_refused()) return result;
  }
  if (request.has_toolkit_indexes) list_by_toolkit(set);
  if (request.has_wheel_variants)
    add_wheel_variants(made->path() / "variants", *request.wheels.settings.host, set);
  if (request.base_url.starts_with("https://github.com/")) require_github_limits(set);
  if (is_refused()) return result;
  for (Candidate& candidate : set.wheels) {
    if (!request.base_url.empty())
      candidate.wheel.url = asset_url(request.base_url, candidate.wheel);
  }
  if (!request.index.empty()) {
    result.added = stage_index(set, request.url, request.upkeep, index.emplace(request.index));
    if (is_refused()) return result;
  }
  if (!request.assets.empty())
    stage_assets(set, contains(request.base_url, "{variant}"), assets.emplace(request.assets));

  for (std::optional<Publication>* publication : {&assets, &pypi, &index}) {
    if (*publication) (*publication)->commit();
  }
  result.twins = std::move(twins);
  return result;
}

}  // namespace kw
