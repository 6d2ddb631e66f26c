#include "release/selection.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/process.h"
#include "base/text.h"
#include "release/fit.h"
#include "release/links.h"

namespace kw {
namespace {

struct Contender {
  const ReleasedWheel* wheel;
  Fit fit;
};

using Wheels = std::vector<const ReleasedWheel*>;
using Offers = std::map<std::pair<Version, std::string>, Wheels, std::greater<>>;

// The project's wheels by version and variant, which is all that a command can name.
Offers offers_of(const IndexState& state, const SelectRequest& request) {
  std::set<std::string> projects;
  Offers offers;
  const auto& wanted = request.package;
  for (const ReleasedWheel& wheel : state.wheels) {
    projects.insert(wheel.project);
    if (!wanted || (wanted->name == wheel.project && wanted->specifiers.contains(wheel.version)))
      offers[{wheel.version, wheel.variant}].push_back(&wheel);
  }
  if (!wanted && projects.size() > 1) {
    throw Error::usage("the index has several projects", {},
                       format("choose one of {} with --package", join(projects, ", ")));
  }
  if (offers.empty()) {
    throw Error(format("the index has no wheel of {}", wanted ? wanted->str() : "any project"),
                projects.empty() ? "" : format("it has {}", join(projects, ", ")));
  }
  return offers;
}

// Judges the very wheel that an installer would take of these.
Contender judge_offer(Wheels wheels, const InstallTarget& target) {
  std::ranges::stable_sort(
      wheels, [](const auto* left, const auto* right) { return installers_prefer(*left, *right); });
  std::set<std::string> tags;
  std::set<std::string> platforms;
  for (const ReleasedWheel* wheel : wheels) {
    const std::string objection = objection_to_tags(*wheel, target);
    if (objection.empty()) return {wheel, judge_fit(*wheel, target)};
    (objection == join(wheel->name.platform_tags, ".") ? platforms : tags).insert(objection);
  }
  const std::string reason =
      platforms.empty()
          ? format("it has no wheel for Python {} ({})", target.python.version, join(tags, ", "))
          : format("its wheels for this Python need {}", join(platforms, " or "));
  return {wheels.front(), {.objections = {reason}}};
}

bool is_for_gpu(const ReleasedWheel& wheel) {
  return wheel.stack.toolkit ? wheel.stack.toolkit->vendor.is_gpu() : !wheel.gpus.empty();
}

// The greater is the better.
auto merit(const Contender& contender, const InstallTarget& target) {
  const ReleasedWheel& wheel = *contender.wheel;
  const Toolkit toolkit = wheel.stack.toolkit.value_or(Toolkit());
  const Toolkit& torch = target.torch_toolkit;
  const bool wants_gpu = !target.gpus.empty() || torch.vendor.is_gpu();
  return std::tuple(is_for_gpu(wheel) == wants_gpu, contender.fit.support <= Support::jit,
                    !wheel.version.is_prerelease(), wheel.version.without_local(),
                    toolkit.same_major(torch), -static_cast<int>(contender.fit.support),
                    toolkit == torch, toolkit <= torch, !wheel.merged_torches.empty(),
                    wheel.stack.torch, toolkit.vendor.is_cuda(), toolkit);
}

void add_warnings(const InstallTarget& target, Selection& selection) {
  const ReleasedWheel& wheel = *selection.wheel;
  if (target.gpus.empty() && is_for_gpu(wheel))
    selection.warnings.emplace_back("no GPU was found, so none was judged; see --gpu-arch");
  if (!target.gpus.empty() && wheel.stack.toolkit && !is_for_gpu(wheel))
    selection.warnings.emplace_back("this wheel is for the CPU: no wheel for a GPU fits");
  if (selection.passed_over.empty()) return;
  const PassedOver& newest = selection.passed_over.front();
  if (newest.version.without_local() > wheel.version.without_local()) {
    selection.warnings.push_back(
        format("{} is newer, but does not fit: {}", newest.version, newest.reason));
  }
}

std::vector<Words> commands_for(const ReleasedWheel& wheel, const SelectRequest& request,
                                const std::string& url) {
  const InstallTarget& target = request.target;
  const Installer installer = request.installer.value_or(
      !target.has_pip && find_program("uv") ? Installer::uv : Installer::pip);
  const std::string python = target.python.executable;
  // Where the environment has no pip of its own, another one can install into it.
  const Words start = installer == Installer::uv ? Words{"uv", "pip", "install", "--python", python}
                      : target.has_pip           ? Words{python, "-m", "pip", "install"}
                                                 : Words{"pip", "--python", python, "install"};
  std::vector<Words> commands;
  if (!target.torch && target.cpu) commands.push_back(torch_for(wheel, *target.cpu).arguments);
  std::erase(commands, Words());
  commands.push_back(wheel_arguments(wheel, installer, url));
  for (Words& words : commands) words.insert(words.begin(), start.begin(), start.end());
  return commands;
}

}  // namespace

Selection select_wheel(const SelectRequest& request) {
  std::optional<IndexState> state = read_index_state(request.index);
  if (!state) {
    throw Error(format("{} is not an index", request.index),
                format("it is no folder with a {}", index_state_name),
                "name the folder of `release --index`, or one with a copy of that file");
  }
  Selection selection;
  std::optional<Contender> best;
  const IndexState offered = std::move(*state).on_offer();
  for (const auto& [key, wheels] : offers_of(offered, request)) {
    Contender contender = judge_offer(wheels, request.target);
    selection.project = contender.wheel->project;
    if (!contender.fit.objections.empty()) {
      selection.passed_over.push_back(
          {key.first, key.second, join(contender.fit.objections, "; ")});
    } else if (!best || merit(contender, request.target) > merit(*best, request.target)) {
      best = std::move(contender);
    }
  }
  if (!best) return selection;
  selection.wheel = *best->wheel;
  selection.warnings = best->fit.warnings;
  add_warnings(request.target, selection);
  const std::string& url = request.url.empty() ? offered.url : request.url;
  selection.commands =
      commands_for(*best->wheel, request, url.empty() ? file_url(request.index) : url);
  return selection;
}

}  // namespace kw
