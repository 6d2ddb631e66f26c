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
#include "compile/drivers/nvcc_plan.h"
#include "compile/request/variables_read.h"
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

bool makes_device_code(const NvccStep& step) {
  return step.kind == StepKind::ptxas || step.is_cicc();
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
  struct StepResult {
    int exit_code = 0;
    std::string out;
    std::string err;
    Reads reads;
    bool was_stored = false;
  };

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
    Sha256 libraries;
    for (const fs::path& path :
         list_folder(plan_.variables.get("NVVMIR_LIBRARY_DIR").value_or(""))) {
      footprint_.probe.watched.push_back(path);
      libraries.field(context_.digests.of(path).hex());
    }
    device_libraries_ = libraries.digest().hex();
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

  // Without a seed, a unit that defines no external name is told apart by a random number.
  void seed(NvccStep& step) const {
    if (step.kind != StepKind::front_end || !takes_seed() || step.has("--frandom-seed")) return;
    Sha256 seed;
    seed.field(unit_seed(request_));
    // With -rdc its names are global, so it must also differ from its other versions.
    if (step.has("--device-c") && step.has("--gen_module_id_file")) {
      seed.field(sha256_file(context_.scratch / step.inputs.back()).hex());
    }
    step.argv.insert(step.argv.begin() + 1, {"--frandom-seed", seed.digest().hex().substr(0, 16)});
  }

  bool takes_seed() const {
    return std::ranges::any_of(footprint_.host.words, [](const Word& word) {
      std::string_view text = word.text;
      return consume(text, "-D__CUDACC_VER_MAJOR__=") && parse_number(text).value_or(0) >= 13;
    });
  }

  void run_all() {
    std::vector<std::shared_future<void>> done;
    done.reserve(plan_.steps.size());
    for (std::size_t at = 0; at < plan_.steps.size(); ++at) {
      std::vector<std::shared_future<void>> needed;
      for (const std::size_t earlier : plan_.steps[at].after) needed.push_back(done[earlier]);
      done.emplace_back(std::async(std::launch::async, [=, this] {
        NvccStep& step = plan_.steps[at];
        if (step.kind == StepKind::preprocess ? stages_.preprocessed != nullptr
                                              : stages_.only_preprocess)
          return;
        for (const auto& earlier : needed) earlier.get();
        const std::scoped_lock turn(threads_);
        if (failed_) return;
        seed(step);
        results_[at] = step.is_host() ? run_host_step(step) : run_device_step(step);
        if (results_[at].exit_code != 0) failed_ = true;
      }));
    }
    for (const auto& step : done) step.wait();
    for (const auto& step : done) step.get();
  }

  static std::vector<std::string> placed(std::vector<std::string> argv, const std::string& folder) {
    for (std::string& word : argv) word = replace_all(word, format("{}/", stable_steps), folder);
    return argv;
  }

  // Time and memory grow with the size of what a step reads.
  StepCost guess_cost(const NvccStep& step) const {
    if (step.kind == StepKind::preprocess) return preprocess_cost;
    if (step.inputs.empty()) return unknown_cost;
    std::uint64_t size = 0;
    for (const std::string& input : step.inputs) {
      size += file_status(context_.scratch / input).stamp.size;
    }
    const std::uint64_t factor =
        step.kind == StepKind::ptxas || step.kind == StepKind::fatbinary ? 20 : 200;
    // Templates can make device code take minutes at any size, and every cell waits for it.
    const std::uint64_t lead = makes_device_code(step) ? 100'000 : 0;
    return {.memory = 100'000'000 + factor * size, .milliseconds = lead + (size / 400)};
  }

  StepResult run_host_step(const NvccStep& step) const {
    if (step.kind == StepKind::host_compile && stages_.refuse_missing_kernels) {
      const fs::path text = context_.scratch / step.inputs.at(0);
      write_file(text, with_missing_kernels_refused(read_file(text)));
    }
    Reads reads;
    const ProcessResult ran =
        run_host(context_, step.name, placed(step.argv, context_.scratch / ""), plan_.variables,
                 guess_cost(step), reads);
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

  // Files count by their content and place, as their names change with the list of architectures.
  Digest step_key(const NvccStep& step, const fs::path& cwd) const {
    Sha256 hash;
    hash.field("step 3").field(context_.digests.of(step.argv[0]).hex()).field(cwd.native());
    if (step.kind == StepKind::front_end) hash.field(device_libraries_);
    // Before CUDA 13, it draws a random name for the unit.
    if (step.has("--gen_module_id_file")) hash.field(unit_seed(request_));
    for (const auto& [name, value] : plan_.variables) {
      if (steers_device_tools(name)) hash.field(name).field(value);
    }
    for (std::size_t at = 1; at < step.argv.size(); ++at) {
      const std::size_t file = step.argv[at].find(stable_steps);
      hash.field(file == std::string::npos ? step.argv[at] : step.argv[at].substr(0, file) + "/");
    }
    for (const std::string& input : step.inputs) {
      hash.field(sha256_file(context_.scratch / input).hex());
    }
    return hash.digest();
  }

  StepResult restore(const NvccStep& step, const std::string& stored) const {
    const Products products = Products::decode(stored);
    for (std::size_t at = 0; at < step.outputs.size(); ++at) {
      write_file(context_.scratch / step.outputs[at], products.files.at(at));
    }
    context_.store.count(counter::step_hits);
    return {.out = products.out, .err = products.err, .was_stored = true};
  }

  StepResult run_device_step(const NvccStep& step) const {
    Store& store = context_.store;
    // With -G, cicc records its working folder; the others record their arguments.
    const bool front_end = step.kind == StepKind::front_end;
    const fs::path cwd = request_.view.renames() ? "/" : request_.cwd;
    // For --source-in-ptx, cicc opens the source files, which it finds only by their real paths.
    const bool reads_source = step.has("-show-src") && !request_.view.renames();
    const bool cached =
        store.enabled() && !request_.settings.verify && makes_device_code(step) && !reads_source;
    const Digest key = cached ? step_key(step, front_end ? cwd : "") : Digest();
    const Store::Claim claim = cached ? store.claim(key) : Store::Claim();
    if (const auto stored = cached ? store.fetch(key) : std::nullopt) return restore(step, *stored);
    StepResult result = execute(step, cwd);
    if (!cached || result.exit_code != 0) return result;
    Products products{.out = result.out, .err = result.err};
    for (const std::string& output : step.outputs) {
      products.files.push_back(try_read_file(context_.scratch / output).value_or(""));
    }
    store.publish(key, products.encode());
    return result;
  }

  StepResult execute(const NvccStep& step, const fs::path& front_end_cwd) const {
    const bool front_end = step.kind == StepKind::front_end;
    std::vector<std::string> argv = placed(step.argv, front_end ? context_.scratch / "" : "");
    // Functions that only the host code which was cut had called.
    if (step.is_cicc() && stages_.refuse_missing_kernels) {
      argv.insert(argv.begin() + 1, "--diag_suppress=177,550");
    }
    const ProcessResult ran =
        context_.runner.run(step.name,
                            {.argv = std::move(argv),
                             .variables = plan_.variables,
                             .cwd = front_end ? front_end_cwd : context_.scratch},
                            guess_cost(step));
    return {.exit_code = ran.exit_code, .out = ran.out, .err = ran.err};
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
  std::string device_libraries_;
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

}  // namespace

std::unique_ptr<Compilation> plan_nvcc(const CompileContext& context) {
  const Request& request = context.request;
  std::vector<std::string> argv = host_command(request);
  argv.insert(argv.end(), {"--dryrun", "--keep", "--keep-dir", std::string(stable_steps),
                           request.invocation.phase, request.source(), "-o",
                           format("{}/{}", stable_steps, planned_output)});
  const ProcessResult dryrun = run_process({.argv = argv, .variables = context.variables});
  if (!dryrun.ok()) throw Error("nvcc does not list its steps");
  return std::make_unique<NvccCompilation>(context, parse_nvcc_plan(dryrun.err, context.variables));
}

}  // namespace kw::cc
