#include "release/index_upkeep.h"

#include <algorithm>

#include "base/http.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/url.h"
#include "release/page.h"
#include "release/simple_pages.h"

namespace kw {

namespace {

std::size_t set_yanked(const IndexUpkeep::Release& release,
                       const std::optional<std::string>& reason, IndexState& state) {
  std::set<std::string> projects;
  std::set<Version> versions;
  std::size_t count = 0;
  for (ReleasedWheel& wheel : state.wheels) {
    if (!release.project.empty() && wheel.project != release.project) continue;
    projects.insert(wheel.project);
    versions.insert(wheel.version.without_local());
    if (wheel.version != release.version && wheel.version.without_local() != release.version)
      continue;
    wheel.yanked = reason;
    ++count;
  }
  if (projects.size() > 1)
    throw Error::usage("the index has several projects", {},
                       format("name one of {}, as in {}=={}", join(projects, ", "),
                              *projects.begin(), release.version));
  if (count == 0)
    throw Error(
        format("the index has no release {}",
               trim(format("{} {}", release.project, release.version))),
        versions.empty() ? "" : "it has " + name_some(collect(versions, &Version::str), 12));
  return count;
}

std::size_t drop_old_nightlies(std::uint64_t kept, IndexState& state) {
  std::map<std::string, std::set<Version>> nightlies;
  for (const ReleasedWheel& wheel : state.wheels) {
    if (contains(wheel.version.without_local().str(), ".dev"))
      nightlies[wheel.project].insert(wheel.version.without_local());
  }
  return std::erase_if(state.wheels, [&](const ReleasedWheel& wheel) {
    const std::set<Version>& own = nightlies[wheel.project];
    return static_cast<std::uint64_t>(
               std::distance(own.find(wheel.version.without_local()), own.end())) > kept;
  });
}

std::set<fs::path> files_of_index(const IndexState& state, const SimplePages& pages) {
  std::set<fs::path> files;
  for (const auto& [path, text] : pages) files.insert(path);
  for (const ReleasedWheel& wheel : state.wheels) {
    if (wheel.url.empty()) files.insert(wheel.folder() / wheel.file_name());
    files.insert(wheel.folder() / (wheel.file_name() + ".metadata"));
  }
  return files;
}

Findings dead_links(const IndexState& state, const fs::path& folder,
                    const std::set<fs::path>& arriving) {
  std::vector<std::string> gone;
  for (const ReleasedWheel& wheel : state.wheels) {
    const fs::path own = wheel.folder() / wheel.file_name();
    std::string_view url = wheel.url;
    if (arriving.contains(own) || !(url.empty() || consume(url, "file://"))) continue;
    if (!is_file(url.empty() ? folder / own : fs::path(percent_decoded(url)))) gone.push_back(own);
  }
  if (gone.empty()) return {};
  return {{"link-dead", Severity::warning, "",
           "the index links to files that are gone: " + name_some(gone),
           "restore them before the folder is served, or yank their release"}};
}

void ask_hosts(const IndexState& state, const fs::path& certificates, Findings& findings) {
  constexpr double patience = 20;
  std::vector<std::string> faults(state.wheels.size());
  parallel_for(faults.size(), 8, [&](std::size_t i) {
    const std::string& url = state.wheels[i].url;
    if (!url.starts_with("http")) return;
    try {
      const int status =
          HttpClient(url, certificates, patience)
              .ask(HttpClient::Method::head, std::string(Url::parse(url).value().rest))
              .status;
      if (status >= 400) faults[i] = format("its host answers {}", status);
    } catch (const Error& error) {
      faults[i] = "it is unknown whether it is there: " + error.summary();
    }
  });
  for (std::size_t i = 0; i < faults.size(); ++i) {
    if (!faults[i].empty())
      findings.push_back({"link-dead", Severity::warning, state.wheels[i].url, faults[i],
                          "upload it again, or yank its release"});
  }
}

}  // namespace

IndexUpkeep::Release IndexUpkeep::Release::parse(std::string_view text) {
  const std::size_t equals = text.find("==");
  const auto version =
      Version::try_parse(trim(equals == text.npos ? text : text.substr(equals + 2)));
  if (!version)
    throw Error::usage(format("\"{}\" is not a release", text), {},
                       "write it like 1.2.0 or demo==1.2.0");
  return {equals == text.npos ? "" : canonical_package_name(trim(text.substr(0, equals))),
          *version};
}

UpkeepReport stage_state(const IndexState& before, IndexState state, const IndexUpkeep& upkeep,
                         const std::set<fs::path>& arriving, Publication& publication) {
  UpkeepReport report;
  for (const IndexUpkeep::Release& release : upkeep.yank)
    report.yanked += set_yanked(release, upkeep.reason, state);
  for (const IndexUpkeep::Release& release : upkeep.unyank)
    report.unyanked += set_yanked(release, std::nullopt, state);
  // Only these take files away, and a large index has many pages to render.
  std::set<fs::path> old_files;
  if (upkeep.kept_nightlies || report.yanked != 0)
    old_files = files_of_index(state, simple_pages(before));
  if (upkeep.kept_nightlies) report.removed = drop_old_nightlies(*upkeep.kept_nightlies, state);
  report.findings = dead_links(state, publication.folder(), arriving);
  if (upkeep.asks_hosts) ask_hosts(state, *upkeep.asks_hosts, report.findings);

  publication.add_page(index_state_name, format_index_state(state));
  const SimplePages pages = simple_pages(state);
  for (const auto& [path, text] : pages) publication.add_page(path, text);
  if (!old_files.empty()) {
    for (const fs::path& file : files_of_index(state, pages)) old_files.erase(file);
  }
  publication.add_page("index.html", render_page(std::move(state).on_offer()));
  for (const fs::path& file : old_files) publication.remove(file);
  return report;
}

UpkeepReport keep_up_index(const fs::path& folder, const IndexUpkeep& upkeep) {
  if (!is_file(folder / index_state_name))
    throw Error(format("{} is not an index", folder),
                format("it is no folder with a {}", index_state_name),
                "name the folder of `release --index`");
  Publication publication(folder);
  const IndexState state = read_index_state(folder).value();
  UpkeepReport report = stage_state(state, state, upkeep, {}, publication);
  publication.commit();
  return report;
}

}  // namespace kw
