#include "matrix/rounds.h"

#include <algorithm>

#include "base/text.h"
#include "check/python_claims.h"
#include "format/wheel/wheel.h"
#include "model/plan/placeholders.h"

namespace kw {

Rounds::Rounds(const Order& order) : order_(order) {
  std::map<std::string, std::size_t> places;
  for (const Cell& cell : order.cells) {
    places_.emplace(cell.name(), places_.size());
    for (const Cell& served : cell.also_serves) places_.emplace(served.name(), places_.size());
    // The plan knows whom the wheels of kernelwheel's own backend serve.
    const bool is_alone = !cell.settings.wheel.share || order.project.uses_own_backend();
    const std::string key =
        is_alone ? cell.name()
                 : format("{} {} {} {}", cell.toolkit, cpu_arch_name(cell.cpu),
                          cell.python.free_threaded,
                          order.config.describe(cell.name()) + filled_settings(cell));
    const auto [place, is_new] = places.emplace(key, families_.size());
    if (is_new) families_.emplace_back();
    families_[place->second].push_back(&cell);
  }
  for (Family& family : families_)
    std::ranges::sort(family, {},
                      [](const Cell* cell) { return std::pair(cell->torch, cell->python); });
}

Rounds::Reach Rounds::reach_of(const BuildRecord& record) {
  return {.pythons = matches_any({"*-abi3-*", "*-none-*"}, record.wheel),
          .torches = !record.oldest_torch.empty()};
}

Rounds::Reach Rounds::expected_reach(const Family& family) const {
  for (const Cell* cell : family) {
    const auto result = results_.find(cell->name());
    if (result == results_.end() || result->second.status == CellResult::Status::skipped) continue;
    return made_.contains(cell->name()) ? made_.at(cell->name()).reach : Reach();
  }
  const Cell& first = *family.front();
  Reach reach;
  try {
    reach = reach_of(read_record(first.settings.out / first.name() / record_name).build);
  } catch (const Error&) {
    reach = {};
  }
  const std::string words = order_.project.scripts + to_lower(order_.config.describe(first.name()));
  reach.pythons |= matches_any(
      {"*limited[-_]api*", "*py-api*", "*abi3*", "*use_sabi*", "*stable_abi*", "*[\"']py3[\"'-]*"},
      words);
  reach.torches |=
      matches_any({"*torch_target_version*", "*csrc/stable*", "*torch_stable*"}, words);
  return reach;
}

bool Rounds::serves(const Cell& maker, const Cell& cell) const {
  const auto found = made_.find(maker.name());
  if (found == made_.end()) return false;
  const Made& made = found->second;
  if (!tags_admit(made.name, cell.python) || !cell.python.is_allowed_by(made.requires_python))
    return false;
  if (maker.torch == cell.torch) return true;
  // A project that writes its torch into the version has more in mind than its symbols show.
  const std::string local = Version::parse(made.name.version).local();
  return made.reach.torches && maker.torch < cell.torch && local.ends_with(maker.label) &&
         !contains(local.substr(0, local.size() - maker.label.size()), "torch") &&
         std::ranges::all_of(
             made.torch_requirements,
             [&](const Requirement& requirement) {
               return requirement.specifiers.contains(*cell.torch);
             });
}

void Rounds::add_next_of(const Family& family, std::vector<Cell>& round) const {
  const Reach expected = expected_reach(family);
  // Those whose own wheels stand, and those that are about to build one.
  Family makers;
  Family leaders;
  for (const Cell* cell : family) {
    const auto maker =
        std::ranges::find_if(makers, [&](const Cell* one) { return serves(*one, *cell); });
    const bool is_made = made_.contains(cell->name());
    if (results_.contains(cell->name()) && !is_made) continue;
    if (maker != makers.end()) {
      round.emplace_back(*cell).shared = made_.at((*maker)->name()).wheel;
    } else if (is_made) {
      makers.push_back(cell);
    } else if (std::ranges::none_of(leaders, [&](const Cell* leader) {
                 return (leader->python == cell->python || expected.pythons) &&
                        (leader->torch == cell->torch || expected.torches);
               })) {
      leaders.push_back(cell);
      round.push_back(*cell);
    }
  }
}

std::vector<Cell> Rounds::next() const {
  std::vector<Cell> round;
  for (const Family& family : families_) add_next_of(family, round);
  std::ranges::sort(round, {}, [&](const Cell& cell) { return places_.at(cell.name()); });
  return round;
}

void Rounds::add(const std::vector<Cell>& round, const std::vector<CellResult>& results) {
  for (const Cell& cell : round) {
    made_.erase(cell.name());
    results_[cell.name()] = {.cell = cell.name(), .error = Error(cell.name() + " has no result")};
  }
  for (const CellResult& result : results) {
    results_[result.cell] = result;
    const auto cell = std::ranges::find(round, result.cell, &Cell::name);
    const Reach reach = reach_of(result.record);
    if (result.error || cell == round.end() || cell->shared || !(reach.pythons || reach.torches))
      continue;
    const Wheel wheel(result.folder / result.record.wheel);
    Made& made = made_[result.cell] = {
        {result.cell, cell->label, result.record.wheel, result.record.wheel_sha256},
        wheel.name(),
        reach,
        Specifiers::try_parse(wheel.metadata().first("Requires-Python").value_or(""))
            .value_or(Specifiers())};
    for (const std::string& text : wheel.metadata().all("Requires-Dist")) {
      const auto requirement = Requirement::try_parse(text);
      if (requirement && requirement->name == "torch" && !contains(requirement->marker, "extra"))
        made.torch_requirements.push_back(*requirement);
    }
  }
}

std::vector<CellResult> Rounds::results() const {
  std::vector<CellResult> results =
      collect(results_, [](const auto& named) { return named.second; });
  std::ranges::sort(results, {}, [&](const CellResult& result) {
    return std::pair(result.status == CellResult::Status::skipped, places_.at(result.cell));
  });
  return results;
}

}  // namespace kw
