// Changes to what an index has released: yanking, dropping old nightlies, and finding dead links.
#pragma once

#include "model/python/requirement.h"
#include "release/index_state.h"
#include "release/publication.h"

namespace kw {

struct IndexUpkeep {
  // A project, which may be empty where the index has only one, and its version.
  struct Release {
    std::string project;
    Version version;

    // "1.2", "1.2+cu130" or "demo==1.2". Throws a usage error.
    static Release parse(std::string_view text);
  };

  std::vector<Release> yank;
  std::string reason;
  std::vector<Release> unyank;
  // Of each project's .dev versions.
  std::optional<std::uint64_t> kept_nightlies;
  // Set to ask the hosts of --base-url for each file: the certificates to trust.
  std::optional<fs::path> asks_hosts;
};

struct UpkeepReport {
  // Wheels.
  std::size_t yanked = 0;
  std::size_t unyanked = 0;
  std::size_t removed = 0;
  Findings findings;
};

// Stages the state and the pages for `state` after that upkeep, and the removal of what `before`
// had besides. `arriving` are the files that the publication adds.
UpkeepReport stage_state(const IndexState& before, IndexState state, const IndexUpkeep& upkeep,
                         const std::set<fs::path>& arriving, Publication& publication);

// Throws if the folder is no index.
UpkeepReport keep_up_index(const fs::path& folder, const IndexUpkeep& upkeep);

}  // namespace kw
