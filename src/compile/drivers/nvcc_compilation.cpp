// A compile by nvcc, whose steps the launcher runs itself. Only so can the folder be kept out of
// the object; and then architectures can run side by side, each cached on its own.
#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <future>
#include <unordered_set>

#include "base/parallel.h"
#include "base/text.h"
#include "compile/drivers/compilation.h"
#include "compile/drivers/line_markers.h"
#include "compile/drivers/nvcc_device_steps.h"
#include "compile/drivers/nvcc_plan.h"
#include "compile/sharing/device_cut.h"

namespace kw::cc {
namespace {

using StepKind = NvccStep::Kind;

unsigned steps_at_once(const Request& request) {
  const unsigned asked = request.invocation.threads;
  if (!request.settings.cell) return asked == 0 ? cpu_count() : asked;
  // The scheduler decides; a project's --threads was a guess about the machine.
  const auto cap = parse_number(request.variables.get("NVCC_THREADS").value_or("")).value_or(0);
  return static_cast<unsigned>(cap == 0 ? 1024 : std::min<std::uint64_t>(cap, 1024));
}

// Not std::counting_semaphore, which can sleep through a release in libstdc++ 12.
class Semaphore {
 public:
  explicit Semaphore(unsigned count) : free_(count) {}

  void lock() {
    std::unique_lock guard(mutex_);
    freed_.wait(guard, [&] { return free_ > 0; });
    --free_;
  }

  void unlock() {
    const std::scoped_lock guard(mutex_);
    ++free_;
    freed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  unsigned free_;
};

class NvccRun {
 public:
  NvccRun(const CompileContext& context, NvccPlan plan, const Stages& stages)
      : context_(context),
        request_(context.request),
        stages_(stages),
        plan_(std::move(plan)),
        threads_(steps_at_once(request_)) {
    note_toolkit();
    for (NvccStep& step : plan_.steps) prepare(step);
    results_.resize(plan_.steps.size());
  }

  Compiled run() {
    // For a .c or .cpp file, nvcc only calls the host compiler.
    Compiled compiled = plan_.steps.size() == 1 ? run_only_step() : run_steps();
    if (stages_.preprocessed == nullptr) compiled.products.err.insert(0, plan_.messages);
    HostProbe& probe = compiled.footprint.probe;
    std::ranges::copy(footprint_.probe.watched, std::back_inserter(probe.watched));
    std::ranges::copy(footprint_.probe.programs, std::back_inserter(probe.programs));
    compiled.footprint.toolkit = footprint_.toolkit;
    return compiled;
  }

 private:
  Compiled run_only_step() const {
    Request host = request_;
    host.compiler = find_compiler(plan_.steps.front().argv[0], "");
    host.invocation = footprint_.host;
    if (host.driver().dialect() == nullptr) throw Error("the host compiler is not gcc or clang");
    return run_host_compiler({host, context_.scratch, context_.runner, context_.store,
                              context_.digests, plan_.variables},
                             stages_);
  }

  Compiled run_steps() {
    Compiled compiled{.footprint = {.host = footprint_.host}};
    std::future<HostProbe> probe;
    if (stages_.preprocessed != nullptr) {
      compiled = {.products = stages_.preprocessed->products,
                  .footprint = stages_.preprocessed->footprint};
      write_passes();
    } else {
      probe = std::async(std::launch::async, [&] {
        return probe_host(plan_.steps.front().argv[0], footprint_.host, plan_.variables);
      });
    }
    run_all();
    compiled.took_device_code = true;
    for (std::size_t at = 0; at < results_.size(); ++at) {
      const NvccStep& step = plan_.steps[at];
      compiled.products.out += request_.view.stable_text(results_[at].out);
      compiled.products.err += request_.view.stable_text(results_[at].err);
      compiled.exit_code = results_[at].exit_code;
      compiled.took_device_code &= !step.is_cicc() || results_[at].was_stored;
      if (!results_[at].across_torch.empty()) compiled.across_torch = results_[at].across_torch;
      // The other architectures would repeat the error.
      if (compiled.exit_code != 0) return compiled;
    }
    for (const NvccStep& step : plan_.steps) {
      if (!stages_.only_preprocess || step.kind != StepKind::preprocess) continue;
      compiled.passes.push_back({.text = read_file(context_.scratch / step.outputs.at(0)),
                                 .is_for_device = is_for_device(step)});
    }
    if (!stages_.only_preprocess) {
      compiled.products.files = {read_file(context_.scratch / planned_output)};
    }
    gather_reads(compiled.footprint);
    if (probe.valid()) compiled.footprint.probe = probe.get();
    return compiled;
  }

  void write_passes() const {
    auto pass = stages_.passes->begin();
    for (const NvccStep& step : plan_.steps) {
      if (step.kind != StepKind::preprocess) continue;
      write_file(context_.scratch / step.outputs.at(0), without_include_lines(pass++->text));
    }
  }

  bool is_for_device(const NvccStep& preprocess) const {
    return std::ranges::any_of(plan_.steps, [&](const NvccStep& step) {
      return step.is_cicc() && std::ranges::count(step.inputs, preprocess.outputs.at(0)) > 0;
    });
  }

  void note_toolkit() {
    const std::vector<std::string>& first = plan_.steps.front().argv;
    footprint_.host = parse_host_options({first.begin() + 1, first.end()});
    footprint_.toolkit = plan_.variables.get("TOP").value_or("");
    const fs::path here = plan_.variables.get("_HERE_").value_or("");
    footprint_.probe.watched.push_back(here / "nvcc.profile");
    std::ranges::copy(list_folder(plan_.variables.get("NVVMIR_LIBRARY_DIR").value_or("")),
                      std::back_inserter(footprint_.probe.watched));
  }

  // As nvcc would find it: in its own folders, and then on the PATH that it was given.
  std::string locate(const std::string& name) {
    if (contains(name, "/")) {
      footprint_.probe.programs.push_back(name);
      return fs::absolute(name);
    }
    const std::string whole = plan_.variables.get("PATH").value_or("");
    const std::string given = request_.search_path();
    if (!whole.ends_with(given)) throw Error("nvcc searches an unknown PATH");
    for (const std::string& folder : split_any(whole.substr(0, whole.size() - given.size()), ":")) {
      const fs::path candidate = fs::path(folder) / name;
      footprint_.probe.watched.push_back(candidate);
      if (is_executable(candidate)) return locate(candidate);
    }
    const auto program = find_real_program(name, given);
    if (!program) throw Error(format("{} is not on PATH", name));
    if (std::ranges::count(footprint_.probe.programs, name) == 0) {
      footprint_.probe.programs.push_back(name);
    }
    return *program;
  }

  void prepare(NvccStep& step) {
    std::vector<std::string>& argv = step.argv;
    argv[0] = locate(argv[0]);
    if (step.is_host()) {
      const Invocation host = parse_host_options({argv.begin() + 1, argv.end()});
      if (!host.refusal.empty()) throw Error(host.refusal);
      if (host.sources.size() != 1 || host.depfile.wanted || !host.depfile.file.empty()) {
        throw Error("the host compiler is given files or dependency options of its own");
      }
    }
    if (step.kind == StepKind::preprocess && stages_.only_preprocess) argv.emplace_back("-dI");
    if (step.kind == StepKind::preprocess && !stages_.first_folder.empty()) {
      argv.insert(argv.begin() + 1, {"-I", stages_.first_folder});
    }
    for (std::string& word : argv) {
      std::string_view source = word;
      if (consume(source, "--ident=")) word = "--ident=" + request_.view.stable(source);
    }
    if (step.kind != StepKind::front_end) return;
    // Names in anonymous namespaces carry a hash of this path.
    const auto path = std::ranges::find(argv, "--orig_src_path_name");
    const auto name = std::ranges::find(argv, "--orig_src_file_name");
    for (const auto& option : {path, name}) {
      if (option != argv.end()) *(option + 1) = request_.view.stable(*(option + 1));
    }
  }

  const std::vector<std::string>& read_for(const NvccStep& step) const {
    if (stages_.preprocessed != nullptr) return stages_.preprocessed->footprint.read;
    const auto pass = std::ranges::find(step.after, StepKind::preprocess,
                                        [&](std::size_t at) { return plan_.steps[at].kind; });
    return pass == step.after.end() ? footprint_.read : results_[*pass].reads.by_preprocessor;
  }

  void run_all() {
    const DeviceSteps device(context_, plan_, stages_);
    std::vector<std::shared_future<void>> done;
    done.reserve(plan_.steps.size());
    for (std::size_t at = 0; at < plan_.steps.size(); ++at) {
      std::vector<std::shared_future<void>> needed;
      for (const std::size_t earlier : plan_.steps[at].after) needed.push_back(done[earlier]);
      done.emplace_back(std::async(std::launch::async, [&, at, needed] {
        NvccStep& step = plan_.steps[at];
        if (step.kind == StepKind::preprocess ? stages_.preprocessed != nullptr
                                              : stages_.only_preprocess)
          return;
        for (const auto& earlier : needed) earlier.get();
        const std::scoped_lock turn(threads_);
        if (failed_) return;
        results_[at] = step.is_host() ? run_host_step(step) : device.run(step, read_for(step));
        if (results_[at].exit_code != 0) failed_ = true;
      }));
    }
    for (const auto& step : done) step.wait();
    for (const auto& step : done) step.get();
  }

  StepResult run_host_step(const NvccStep& step) const {
    if (step.kind == StepKind::host_compile && stages_.refuse_missing_kernels) {
      const fs::path text = context_.scratch / step.inputs.at(0);
      write_file(text, with_missing_kernels_refused(read_file(text)));
    }
    Reads reads;
    const ProcessResult ran =
        run_host(context_, step.name, placed(step.argv, context_.scratch / ""), plan_.variables,
                 guess_cost(step, context_.scratch), reads);
    if (ran.ok() && step.kind == StepKind::preprocess && request_.view.renames()) {
      // cicc records lines by absolute paths, and would resolve a relative one against its folder.
      const bool records_lines =
          is_for_device(step) && std::ranges::any_of(plan_.steps, [](const NvccStep& other) {
            return other.is_cicc() && (other.has("-generate-line-info") || other.has("-g"));
          });
      const fs::path text = context_.scratch / step.outputs.at(0);
      write_file(text, with_stable_markers(
                           context_, read_file(text),
                           records_lines ? reads.by_preprocessor : std::vector<std::string>()));
    }
    return {ran.exit_code, ran.out, ran.err, std::move(reads)};
  }

  void gather_reads(Footprint& footprint) const {
    std::unordered_set<std::string> seen(footprint.read.begin(), footprint.read.end());
    footprint.read_by_assembler.emplace();
    for (std::size_t at = 0; at < results_.size(); ++at) {
      const bool of_stubs = plan_.steps[at].kind == StepKind::host_compile;
      if (of_stubs) footprint.read_by_assembler = results_[at].reads.by_assembler;
      for (const std::string& path : results_[at].reads.by_preprocessor) {
        if (starts_with_folder(path, context_.scratch.native()) || !seen.insert(path).second)
          continue;
        (of_stubs ? footprint.read_by_stubs : footprint.read).push_back(path);
      }
    }
  }

  const CompileContext& context_;
  const Request& request_;
  const Stages stages_;
  NvccPlan plan_;
  Footprint footprint_;
  std::vector<StepResult> results_;
  Semaphore threads_;
  std::atomic<bool> failed_ = false;
};

class NvccCompilation final : public Compilation {
 public:
  NvccCompilation(const CompileContext& context, NvccPlan plan)
      : context_(context), plan_(std::move(plan)) {}
  Compiled run(const Stages& stages) const override {
    return NvccRun(context_, plan_, stages).run();
  }

 private:
  const CompileContext& context_;
  NvccPlan plan_;
};

NvccPlan ask_for_steps(const Request& request, const Variables& variables) {
  std::vector<std::string> argv = host_command(request);
  argv.insert(argv.end(), {"--dryrun", "--keep", "--keep-dir", std::string(stable_steps),
                           request.invocation.phase, request.source(), "-o",
                           format("{}/{}", stable_steps, planned_output)});
  const ProcessResult dryrun = run_process({.argv = argv, .variables = variables});
  if (!dryrun.ok()) throw Error("nvcc does not list its steps");
  return parse_nvcc_plan(dryrun.err, variables);
}

}  // namespace

std::unique_ptr<Compilation> plan_nvcc(const CompileContext& context) {
  return std::make_unique<NvccCompilation>(context,
                                           ask_for_steps(context.request, context.variables));
}

const Dialect* dialect_behind_nvcc(const Request& request) {
  const NvccPlan plan = ask_for_steps(request, request.variables);
  return find_compiler(plan.steps.front().argv[0], plan.variables.get("PATH").value_or(""))
      .driver->dialect();
}

}  // namespace kw::cc
