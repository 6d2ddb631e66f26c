#include "release/wheel_set.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/secrets.h"
#include "base/text.h"
#include "model/gpu/torch_table.h"
#include "model/merged_tests.h"
#include "release/index_state.h"
#include "release/set_rules.h"
#include "release/variant.h"

namespace kw {
namespace {

// A check spreads one wheel over the cores by itself; a few at once hide its serial parts.
constexpr unsigned wheels_at_once = 4;

bool is_searched(const fs::path& folder, const WheelSetRequest& request) {
  std::error_code ignored;
  return fs::is_directory(fs::symlink_status(folder, ignored)) &&
         !is_file(folder / index_state_name) &&
         std::ranges::none_of(request.skipped_folders, [&](const fs::path& skipped) {
           return fs::equivalent(folder, skipped, ignored);
         });
}

void find_wheels(const fs::path& folder, const WheelSetRequest& request, WheelSet& set) {
  const std::optional<BuildSummary> build = request.read_build(folder);
  bool has_wheel = false;
  for (const fs::path& path : list_folder(folder)) {
    if (path.filename().native().starts_with('.')) continue;
    const std::string name = published_file_name(path.filename().native());
    if (is_searched(path, request)) {
      find_wheels(path, request, set);
    } else if (name.ends_with(".whl")) {
      has_wheel = true;
      set.wheels.push_back({.path = path, .wheel = ReleasedWheel::named(name)});
      if (build && build->wheel == name) set.wheels.back().build = build;
    }
  }
  // With a plan, it is the plan that tells which cells count.
  if (build && !has_wheel && request.cells.empty()) {
    set.findings.push_back({"cell-missing", Severity::error, build->times.cell,
                            "its build left no wheel",
                            format("build that cell again, or remove {}", folder)});
  }
}

void adopt_stack(ReleasedWheel& wheel, const std::string& variant, const Toolkit& toolkit,
                 const std::optional<Version>& torch) {
  wheel.variant = variant;
  wheel.stack = {toolkit};
  // On torch's stable ABI it also serves later releases, and its variant names none.
  if (torch && contains(variant, "torch")) wheel.stack.torch = Version::parse(torch->series());
  wheel.built_with_torch = torch;
}

// A record says best what the wheel is. Otherwise the label does, read beside the plan.
void identify(Candidate& candidate, const std::vector<Cell>& cells) {
  ReleasedWheel& wheel = candidate.wheel;
  wheel.variant = split_label(wheel.version).variant;
  wheel.stack = read_label(wheel.name.version);
  if (const auto& build = candidate.build) {
    adopt_stack(wheel, build->variant, build->toolkit, build->torch);
    wheel.builds = {build->times};
    wheel.tests = build->tests;
  } else if (const Cell* cell = candidate.merged ? nullptr : cell_of_same_variant(wheel, cells)) {
    adopt_stack(wheel, cell->variant(), cell->toolkit, cell->torch);
  }
  if (!is_variant_name(wheel.variant)) {
    throw Error(format("{} cannot be released", candidate.path),
                format("`{}` cannot be the name of a variant", wheel.variant),
                "give it another label with `kernelwheel retag`");
  }
}

bool holds_cell(const Candidate& candidate, const Cell& cell) {
  const Label& stack = candidate.wheel.stack;
  if (stack.toolkit && (stack.names_only_major ? !stack.toolkit->same_major(cell.toolkit)
                                               : *stack.toolkit != cell.toolkit))
    return false;
  return std::ranges::any_of(candidate.merged->cells, [&](const MergedCell& own) {
    return own.python.value_or(cell.python) == cell.python &&
           (!own.torch || (cell.torch && own.torch->series() == cell.torch->series()));
  });
}

// Finds its cells, and with them what `check` should hold it to.
void place(Candidate& candidate, const WheelSetRequest& request) {
  const ReleasedWheel& wheel = candidate.wheel;
  CheckRequest& check =
      candidate.check = {.wheel = candidate.path, .variables = *request.settings.host};
  const Cell* first = nullptr;
  for (const Cell& cell : request.cells) {
    const bool is_its_variant =
        candidate.merged ? holds_cell(candidate, cell) : cell.variant() == wheel.variant;
    if (!is_its_variant || !wheel.serves(cell.python) || !wheel.serves(cell.cpu)) continue;
    candidate.cells.push_back(cell.name());
    if (first == nullptr) first = &cell;
  }
  if (first != nullptr) {
    check.gpu_archs = first->gpu_archs;
    check.gpu_archs_are_default = first->gpu_archs_are_default;
    check.toolkit = first->toolkit;
  } else if (const auto& build = candidate.build; build && request.cells.empty()) {
    candidate.cells = {build->times.cell};
    check.gpu_archs = build->gpu_archs;
    check.gpu_archs_are_default = build->gpu_archs_are_default;
    check.toolkit = build->toolkit;
  }
  const Settings& settings = first != nullptr ? first->settings : request.settings;
  check.require = settings.require;
  check.exclude_libraries = settings.exclude_libraries;
  check.settings = settings.check;
  // It is the twins that go there.
  check.settings.pypi = false;
  std::ranges::copy(request.ignore, std::back_inserter(check.settings.ignore));
}

void read_metadata(Candidate& candidate) {
  const Wheel archive(candidate.path);
  const MetadataFile& metadata = archive.metadata();
  ReleasedWheel& wheel = candidate.wheel;
  candidate.metadata = metadata.text();
  wheel.metadata_sha256 = sha256(metadata.text()).hex();
  wheel.summary = hide_url_secrets(metadata.first("Summary").value_or(""));
  wheel.requires_python = metadata.first("Requires-Python").value_or("");
  wheel.torch_requirements = torch_requirements_of(metadata);
  candidate.merged = MergedWheel::of(archive);
  if (candidate.merged) wheel.merged_torches = candidate.merged->common_torches();
}

void inspect(Candidate& candidate) {
  ReleasedWheel& wheel = candidate.wheel;
  // Before the check: the copy is held to this hash, so what is published is what was checked.
  wheel.sha256 = sha256_file(candidate.path).hex();
  if (candidate.merged) wheel.tests = read_merged_tests(candidate.path, wheel.sha256);
  const WheelReport report = check_wheel(candidate.check);
  wheel.size = report.compressed_size;
  wheel.sizes = report.sizes;
  wheel.may_have_other_kernels = report.may_have_other_kernels;
  wheel.findings = report.findings;
  // The twins go to PyPI, and the copy in the index has its own name back.
  std::erase_if(wheel.findings, [](const Finding& one) {
    return one.code == "pypi-refuses" || one.code == "file-name-altered";
  });
  for (Finding& finding : wheel.findings) {
    if (finding.code == "metadata-secret") finding.severity = Severity::error;
  }
  for (const GpuVerdict& verdict : report.gpus) {
    const Coverage& coverage = verdict.coverage;
    if (verdict.vendor_is_served)
      wheel.gpus.push_back({verdict.gpu.arch, coverage.support, coverage.driver});
  }
  if (candidate.build) return;
  if (!wheel.stack.toolkit && report.cuda_major) {
    wheel.stack.toolkit = Toolkit{Vendor::named("cuda")[0], *report.cuda_major};
    wheel.stack.names_only_major = true;
  }
  if (!wheel.stack.torch) wheel.stack.torch = pinned_torch(wheel.torch_requirements);
}

void leave_out_unplanned(const WheelSetRequest& request, WheelSet& set) {
  std::erase_if(set.wheels, [&](const Candidate& candidate) {
    if (request.cells.empty() || !candidate.cells.empty()) return false;
    if (!request.cells_are_narrowed) {
      set.findings.push_back({"wheel-unplanned", Severity::warning, candidate.path,
                              "it is left out: its tags and label serve no one cell of the plan",
                              "add its cell to the config, or release it with --no-plan"});
    }
    return true;
  });
}

}  // namespace

std::string Candidate::title() const {
  return cells.empty() ? path.filename().native() : join(cells, ", ");
}

std::vector<Cell> cells_to_serve(const std::vector<Cell>& built) {
  std::vector<Cell> cells;
  for (const Cell& cell : built) {
    cells.push_back(cell);
    for (const Cell& served : cell.also_serves) {
      Cell& copy = cells.emplace_back(cell);
      copy.python = served.python;
      copy.torch = served.torch;
    }
  }
  return cells;
}

WheelSet examine_wheels(const WheelSetRequest& request) {
  WheelSet set;
  find_wheels(request.folder, request, set);
  if (set.wheels.empty() && set.findings.empty() && request.cells.empty()) {
    throw Error(format("there is no wheel in {}", request.folder), {},
                "name the folder that `kernelwheel build` or another tool wrote");
  }
  std::erase_if(set.wheels, [&](Candidate& candidate) {
    try {
      read_metadata(candidate);
      return false;
    } catch (const Error& error) {
      set.findings.push_back(make_finding("archive-damaged", candidate.path, error.summary()));
      return true;
    }
  });
  for (Candidate& candidate : set.wheels) {
    identify(candidate, request.cells);
    place(candidate, request);
  }
  require_one_version(set);
  leave_out_unplanned(request, set);
  require_every_cell(request.cells, set);
  parallel_for(set.wheels.size(), std::min(cpu_count(), wheels_at_once),
               [&](std::size_t i) { inspect(set.wheels[i]); });
  require_recorded_bytes(set);
  merge_copies(set);
  require_clean_checks(set);
  require_passed_tests(set, request.requires_tests);
  return set;
}

}  // namespace kw
