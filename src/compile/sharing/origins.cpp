#include "compile/sharing/origins.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "base/text.h"
#include "compile/request/path_view.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

// What Python.h includes in every version, and one that it did up to 3.12. A header that is missing
// here, or one too many, can only cost sharing.
constexpr std::string_view standard_headers =
    "assert.h ctype.h errno.h inttypes.h limits.h math.h pthread.h stdarg.h stdio.h stdlib.h "
    "string.h sys/stat.h sys/time.h unistd.h wchar.h";
constexpr std::string_view former_header = "sys/time.h";

bool is_pythons(std::string_view path) {
  return starts_with_folder(path, stable_python);
}

// `#include <a.h>`, without the comment that clang adds.
std::string_view bare(std::string_view directive) {
  return trim(directive.substr(0, directive.find(" /*")));
}

std::string_view header_name(std::string_view directive) {
  const std::string_view text = bare(directive);
  const std::size_t start = text.find_first_of("<\"") + 1;
  return start == 0 || start == text.size() ? "" : text.substr(start, text.size() - start - 1);
}

std::string normal(std::string_view path) {
  return contains(path, "./") ? fs::path(path).lexically_normal().native() : std::string(path);
}

// The first inclusion of the file that each directive names, whether it was entered or skipped.
class IncludeGraph {
 public:
  explicit IncludeGraph(const std::vector<Inclusion>& inclusions)
      : first_(inclusions.size()), asked_(inclusions.size()), inclusions_(inclusions) {
    for (std::size_t at = 0; at < inclusions.size(); ++at) {
      const Inclusion& inclusion = inclusions[at];
      first_[at] = by_path_.try_emplace(normal(inclusion.path), at).first->second;
      by_directive_.try_emplace(bare(inclusion.directive), first_[at]);
      if (at > 0) asked_[inclusion.parent].push_back({inclusion.directive, first_[at]});
    }
    for (std::size_t at = 0; at < inclusions.size(); ++at) {
      for (const std::string_view directive : inclusions[at].skipped) {
        if (const auto file = resolve(directive, inclusions[at].path)) {
          asked_[at].push_back({directive, *file});
        }
      }
    }
  }

  struct Edge {
    std::string_view directive;
    std::size_t file;
  };
  const std::vector<Edge>& asked_by(std::size_t inclusion) const { return asked_[inclusion]; }

  // For each inclusion, whether its file leads to one of Python's.
  std::vector<bool> reach_python() const {
    std::vector<std::vector<std::size_t>> askers(first_.size());
    std::vector<std::size_t> work;
    for (std::size_t at = 0; at < first_.size(); ++at) {
      for (const Edge& edge : asked_[at]) askers[edge.file].push_back(first_[at]);
      if (is_pythons(inclusions_[at].path)) work.push_back(first_[at]);
    }
    std::vector<bool> reach(first_.size());
    while (!work.empty()) {
      const std::size_t file = work.back();
      work.pop_back();
      if (reach[file]) continue;
      reach[file] = true;
      work.insert(work.end(), askers[file].begin(), askers[file].end());
    }
    for (std::size_t at = 0; at < first_.size(); ++at) reach[at] = reach[first_[at]];
    return reach;
  }

 private:
  std::optional<std::size_t> resolve(std::string_view directive, std::string_view includer) {
    const std::string_view name = header_name(directive);
    if (bare(directive).ends_with('"')) {
      const std::string_view folder = includer.substr(0, includer.rfind('/') + 1);
      const auto beside = by_path_.find(normal(std::string(folder).append(name)));
      if (beside != by_path_.end()) return beside->second;
    }
    const auto [known, is_new] = by_directive_.try_emplace(bare(directive));
    if (is_new) {
      // It was entered under another spelling.
      const std::string ending = format("/{}", name);
      const auto found = std::ranges::find_if(
          inclusions_, [&](const Inclusion& other) { return other.path.ends_with(ending); });
      if (found != inclusions_.end()) known->second = first_[found - inclusions_.begin()];
    }
    return known->second;
  }

  std::vector<std::size_t> first_;
  std::vector<std::vector<Edge>> asked_;
  const std::vector<Inclusion>& inclusions_;
  std::unordered_map<std::string, std::size_t> by_path_;
  std::unordered_map<std::string_view, std::optional<std::size_t>> by_directive_;
};

// `branch` gives, for each inclusion below Python's headers, the one that those include directly.
void rank_standard_headers(const std::vector<Inclusion>& inclusions, const IncludeGraph& graph,
                           const std::vector<std::size_t>& branch, Origins& origins) {
  const auto start =
      static_cast<std::size_t>(std::ranges::find(origins.of, Origin::python) - origins.of.begin());
  std::unordered_map<std::string_view, std::size_t> files;
  for (std::size_t at = 0; at < inclusions.size(); ++at) {
    for (const auto& [directive, file] : graph.asked_by(at)) {
      const std::string_view name = header_name(directive);
      const bool by_python = origins.of[at] == Origin::python;
      if (file > start && by_python != (name == former_header)) files.try_emplace(name, file);
    }
  }
  std::unordered_map<std::size_t, std::size_t> rank_of_branch;
  for (std::string& name : split(standard_headers, ' ')) {
    const auto file = files.find(name);
    if (file == files.end()) continue;
    origins.are_entangled |= branch[file->second] != file->second;
    rank_of_branch[file->second] = origins.standard_headers.size();
    origins.standard_headers.push_back(std::move(name));
  }
  for (std::size_t at = start; at < inclusions.size(); ++at) {
    const auto rank = rank_of_branch.find(branch[at]);
    if (rank == rank_of_branch.end()) continue;
    origins.rank[at] = rank->second;
    origins.of[at] = Origin::library;
    for (const auto& edge : graph.asked_by(at)) {
      origins.are_entangled |= edge.file > start && branch[edge.file] != branch[at];
    }
  }
}

}  // namespace

bool is_torch_front_end(std::string_view path) {
  if (!consume(path, stable_site_packages) || !consume(path, "/torch/include/")) return false;
  // The tensor's own methods need all of the last kind.
  if (path.starts_with("ATen/ops/")) return !path.ends_with("_ops.h");
  return consume(path, "torch/csrc/api/include/torch/") &&
         starts_with_one_of(
             path,
             "nn/ optim/ data/ serialize/ python.h serialize.h fft.h linalg.h special.h nested.h");
}

void cut_front_end_too(const UnitText& unit, bool only, Origins& origins) {
  if (only)
    origins = {.of = std::move(origins.of), .rank = std::vector(origins.rank.size(), SIZE_MAX)};
  for (std::size_t at = 0; at < origins.of.size(); ++at) {
    if (only) origins.of[at] = std::min(origins.of[at], Origin::library);
    if (is_torch_front_end(unit.inclusions()[at].path)) origins.of[at] = Origin::binding;
  }
}

Origins find_origins(const UnitText& unit) {
  const std::vector<Inclusion>& inclusions = unit.inclusions();
  const IncludeGraph graph(inclusions);
  const std::vector<bool> reach_python = graph.reach_python();
  Origins origins{.of = std::vector(inclusions.size(), Origin::project),
                  .rank = std::vector(inclusions.size(), SIZE_MAX)};
  std::vector<std::size_t> branch(inclusions.size());
  for (std::size_t at = 1; at < inclusions.size(); ++at) {
    const Inclusion& inclusion = inclusions[at];
    const Origin parent = origins.of[inclusion.parent];
    if (is_pythons(inclusion.path)) {
      origins.of[at] = Origin::python;
    } else if (is_projects(inclusion.path)) {
      origins.of[at] = Origin::project;
    } else if (parent == Origin::python || parent == Origin::by_python) {
      origins.of[at] = Origin::by_python;
      branch[at] = parent == Origin::python ? at : branch[inclusion.parent];
    } else {
      origins.of[at] = reach_python[at] ? Origin::binding : Origin::library;
    }
  }
  rank_standard_headers(inclusions, graph, branch, origins);
  if (origins.are_entangled) std::ranges::fill(origins.rank, SIZE_MAX);
  return origins;
}

}  // namespace kw::cc
