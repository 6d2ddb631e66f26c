#include "release/index.h"

#include <map>

#include "base/text.h"
#include "release/index_state.h"
#include "release/links.h"
#include "release/set_rules.h"

namespace kw {
namespace {

// The state is published before any page, so a page without it is somebody else's.
IndexState open_index(const fs::path& folder, const WheelSet& set) {
  if (auto state = read_index_state(folder)) return std::move(*state);
  std::vector<fs::path> pages = {folder / "index.html"};
  for (const Candidate& candidate : set.wheels) {
    pages.push_back(folder / candidate.wheel.variant / "index.html");
    pages.push_back(folder / candidate.wheel.folder() / "index.html");
  }
  for (const fs::path& page : pages) {
    if (!is_file(page)) continue;
    throw Error(format("{} would be overwritten", page),
                format("{} has no {} to tell what that page lists", folder, index_state_name),
                "restore that file, or give --index a folder of its own");
  }
  return {};
}

// Returns the index's entry for each wheel of the set, by its place in the state.
std::vector<std::size_t> merge(WheelSet& set, IndexState& state) {
  std::map<std::string, std::size_t> by_identity;
  std::map<std::string, std::string> hash_at_url;
  for (std::size_t i = 0; i < state.wheels.size(); ++i) {
    by_identity[state.wheels[i].identity()] = i;
    hash_at_url[state.wheels[i].url] = state.wheels[i].sha256;
  }
  std::vector<std::size_t> places;
  for (const Candidate& candidate : set.wheels) {
    const ReleasedWheel& wheel = candidate.wheel;
    const auto [place, is_new] = by_identity.emplace(wheel.identity(), state.wheels.size());
    if (is_new) state.wheels.push_back(wheel);
    places.push_back(place->second);
    ReleasedWheel& entry = state.wheels[place->second];
    if (entry.sha256 != wheel.sha256) {
      add_finding_about(candidate.title(),
                        {"name-taken", Severity::error, "",
                         format("the index has {} already, with other bytes", entry.name),
                         "release a new version, such as a .post1"},
                        set.findings);
    } else if (!wheel.url.empty() &&
               hash_at_url.emplace(wheel.url, wheel.sha256).first->second != wheel.sha256) {
      add_finding_about(candidate.title(),
                        {"name-taken", Severity::error, "",
                         format("{} is the URL of another variant's wheel", wheel.url),
                         "put {variant} in --base-url, or label the wheels"},
                        set.findings);
    }
    entry.url = wheel.url;
    if (!wheel.also_in.empty()) entry.also_in = wheel.also_in;
    for (const TestRun& run : wheel.tests) add_test_run(run, entry.tests);
    entry.may_have_other_kernels = wheel.may_have_other_kernels;
  }
  return places;
}

}  // namespace

std::string asset_url(const std::string& base_url, const ReleasedWheel& wheel) {
  const std::string version = quote_path(wheel.version.without_local().str());
  const std::string folder =
      replace_all(replace_all(base_url, "{version}", version), "{variant}", wheel.variant);
  if (folder.find_first_of("{}") != std::string::npos) {
    throw Error::usage(format("--base-url {} has an unknown placeholder", base_url), {},
                       "the placeholders are {version} and {variant}");
  }
  return format("{}/{}", folder, quote_path(wheel.file_name()));
}

std::size_t stage_index(WheelSet& set, const std::string& url, const IndexUpkeep& upkeep,
                        Publication& publication) {
  const IndexState before = open_index(publication.folder(), set);
  IndexState state = before;
  if (!url.empty()) state.url = url;
  const std::vector<std::size_t> places = merge(set, state);
  if (count_findings(set.findings, Severity::error) != 0) return 0;

  std::set<fs::path> arriving;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const ReleasedWheel& entry = state.wheels[places[i]];
    const fs::path path = entry.folder() / entry.file_name();
    arriving.insert(path);
    if (entry.url.empty()) publication.add_copy(path, set.wheels[i].path, entry.sha256);
    publication.add_page(path.native() + ".metadata", set.wheels[i].metadata);
  }
  const std::size_t added = state.wheels.size() - before.wheels.size();
  std::ranges::move(stage_state(before, std::move(state), upkeep, arriving, publication).findings,
                    std::back_inserter(set.findings));
  return added;
}

void stage_assets(const WheelSet& set, bool by_variant, Publication& publication) {
  for (const Candidate& candidate : set.wheels) {
    const ReleasedWheel& wheel = candidate.wheel;
    const fs::path path = fs::path(by_variant ? wheel.variant : "") / wheel.file_name();
    publication.add_copy(path, candidate.path, wheel.sha256);
    publication.add_page(path.native() + ".metadata", candidate.metadata);
  }
}

}  // namespace kw
