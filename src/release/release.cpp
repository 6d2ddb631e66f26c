#include "release/release.h"

#include <algorithm>

#include "base/text.h"
#include "release/index.h"
#include "release/twins.h"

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

}  // namespace

ReleaseResult make_release(ReleaseRequest request) {
  request.wheels.skipped_folders = distinct_outputs(request);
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
  for (Candidate& candidate : set.wheels) {
    if (!request.base_url.empty())
      candidate.wheel.url = asset_url(request.base_url, candidate.wheel);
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
  if (!request.index.empty()) {
    result.added = stage_index(set, request.url, index.emplace(request.index));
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
