#include "compile/drivers/nvcc_device_steps.h"

#include <algorithm>

#include "base/text.h"
#include "compile/cache/counters.h"
#include "compile/request/request_key.h"
#include "compile/request/variables_read.h"
#include "compile/sharing/lowered_code.h"
#include "compile/sharing/ptx_lines.h"
#include "compile/sharing/torch_neutral.h"
#include "compile/sharing/witness.h"
#include "compile/tally.h"
#include "compile/words.h"

namespace kw::cc {

namespace {

// Below this much PTX, ptxas is done before threads could help.
constexpr std::uint64_t large_ptx = 4'000'000;

bool makes_device_code(const NvccStep& step) {
  return step.kind == NvccStep::Kind::ptxas || step.is_cicc();
}

// Empty if the step writes none.
std::string output_ending(const NvccStep& step, std::string_view ending) {
  const auto found = std::ranges::find_if(
      step.outputs, [&](const std::string& name) { return name.ends_with(ending); });
  return found == step.outputs.end() ? "" : *found;
}

}  // namespace

std::vector<std::string> placed(std::vector<std::string> argv, const std::string& folder) {
  for (std::string& word : argv) word = replace_all(word, format("{}/", stable_steps), folder);
  return argv;
}

StepCost guess_cost(const NvccStep& step, const fs::path& scratch) {
  using enum NvccStep::Kind;
  if (step.kind == preprocess) return preprocess_cost;
  if (step.inputs.empty()) return unknown_cost;
  std::uint64_t size = 0;
  for (const std::string& input : step.inputs) size += file_status(scratch / input).stamp.size;
  const std::uint64_t factor = step.kind == ptxas || step.kind == fatbinary ? 20 : 200;
  // Templates can make device code take minutes at any size, and every cell waits for it.
  const std::uint64_t lead = makes_device_code(step) ? 100'000 : 0;
  return {.memory = 100'000'000 + factor * size, .milliseconds = lead + (size / 400)};
}

DeviceSteps::DeviceSteps(const CompileContext& context, const NvccPlan& plan, const Stages& stages)
    : context_(context), request_(context.request), plan_(plan), stages_(stages) {
  Sha256 libraries;
  for (const fs::path& path : list_folder(plan.variables.get("NVVMIR_LIBRARY_DIR").value_or("")))
    libraries.field(context.digests.of(path).hex());
  device_libraries_ = libraries.digest().hex();
  for (std::string_view word : plan.steps.front().argv) {
    if (consume(word, "-D__CUDACC_VER_MAJOR__=")) release_ += 100 * parse_number(word).value_or(0);
    if (consume(word, "-D__CUDACC_VER_MINOR__=")) release_ += parse_number(word).value_or(0);
  }
}

// Relocatable code is named after its text, and debug information describes all of torch's types.
bool DeviceSteps::shares_torch() const {
  return !request_.settings.torch.empty() && request_.view.renames() &&
         std::ranges::none_of(plan_.steps, [](const NvccStep& step) {
           return step.is_cicc() &&
                  (step.has("--device-c") || step.has("-g") || step.has("-show-src") ||
                   step.has("-olto") || output_ending(step, ".ptx").empty());
         });
}

// Without a seed, a unit that defines no external name is told apart by a random number.
void DeviceSteps::seed(NvccStep& step, const std::vector<std::string>& read) const {
  if (step.kind != NvccStep::Kind::front_end || release_ < 1300 || step.has("--frandom-seed"))
    return;
  Sha256 seed;
  seed.field(shares_torch() ? neutral_seed(request_, read) : unit_seed(request_));
  // With -rdc its names are global, so it must also differ from its other versions.
  if (step.has("--device-c") && step.has("--gen_module_id_file")) {
    seed.field(sha256_file(context_.scratch / step.inputs.back()).hex());
  }
  step.argv.insert(step.argv.begin() + 1, {"--frandom-seed", seed.digest().hex().substr(0, 16)});
}

// The cubin records the number, so that must not depend on the machine.
void DeviceSteps::allow_threads(NvccStep& step) const {
  const auto decides = [](const std::string& word) {
    return contains(word, "split-compile") || is_one_of(word, "-g --dont-merge-basicblocks");
  };
  if (request_.settings.split_ptxas && step.kind == NvccStep::Kind::ptxas && release_ >= 1208 &&
      !step.outputs.empty() && std::ranges::none_of(step.argv, decides) &&
      file_status(context_.scratch / step.inputs.at(0)).stamp.size > large_ptx)
    step.argv.insert(step.argv.begin() + 1, "-split-compile=8");
}

// Files count by their place, as their names change with the list of architectures.
Sha256 DeviceSteps::hash_of_options(const NvccStep& step, const fs::path& cwd) const {
  Sha256 hash;
  hash.field("step 3").field(context_.digests.of(step.argv[0]).hex()).field(cwd.native());
  if (step.kind == NvccStep::Kind::front_end) hash.field(device_libraries_);
  // Before CUDA 13, it draws a random name for the unit.
  if (step.has("--gen_module_id_file")) hash.field(unit_seed(request_));
  for (const auto& [name, value] : plan_.variables) {
    if (steers_device_tools(name)) hash.field(name).field(value);
  }
  for (std::size_t at = 1; at < step.argv.size(); ++at) {
    const std::size_t file = step.argv[at].find(stable_steps);
    hash.field(file == std::string::npos ? step.argv[at] : step.argv[at].substr(0, file) + "/");
  }
  return hash;
}

Digest DeviceSteps::step_key(const NvccStep& step, const fs::path& cwd) const {
  Sha256 hash = hash_of_options(step, cwd);
  for (const std::string& input : step.inputs)
    hash.field(sha256_file(context_.scratch / input).hex());
  if (step.is_cicc() && shares_torch()) hash.field("across torch 2");
  return hash.digest();
}

StepResult DeviceSteps::execute(const NvccStep& step, const fs::path& front_end_cwd) const {
  const bool front_end = step.kind == NvccStep::Kind::front_end;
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
                          guess_cost(step, context_.scratch));
  if (ran.ok() && step.is_cicc() && shares_torch()) {
    const fs::path ptx = context_.scratch / output_ending(step, ".ptx");
    write_file(ptx,
               with_neutral_lines(
                   read_file(ptx),
                   request_.view.stable(
                       fs::weakly_canonical(plan_.variables.get("TOP").value_or("/")).native())));
  }
  return {.exit_code = ran.exit_code, .out = ran.out, .err = ran.err};
}

// Before CUDA 13 no seed is taken. A random name ends in a process id, and is replaced afterwards.
StepResult DeviceSteps::name_unit(NvccStep step, const fs::path& cwd,
                                  const std::vector<std::string>& read) const {
  StepResult result = execute(step, cwd);
  const fs::path file = context_.scratch / output_ending(step, ".module_id");
  std::vector<std::string> parts = split(try_read_file(file).value_or(""), '_');
  if (result.exit_code != 0 || parts.size() < 4 || !parse_number(parts.back()) ||
      parts.back().size() == 8)
    return result;
  parts.pop_back();
  parts.back() = neutral_seed(request_, read).substr(0, 8);
  write_file(file, join(parts, "_"));
  std::erase(step.argv, "--gen_module_id_file");
  return execute(step, cwd);
}

StepResult DeviceSteps::optimise_once(const NvccStep& step, const fs::path& cwd,
                                      const std::vector<std::string>& read) const {
  NvccStep neutral = step;
  std::erase_if(neutral.argv, [](const std::string& word) { return word.starts_with("--c++"); });
  Sha256 unit = hash_of_options(neutral, cwd);
  for (const std::string& path : read) {
    if (is_projects(request_.view.stable(path))) unit.field(context_.digests.of(path).hex());
  }
  NvccStep quick = step;
  quick.name = replace_all(step.name, "cicc", "cicc witness");
  quick.argv.insert(quick.argv.begin() + 1, release_ >= 1300 ? "--Ofast-compile=max" : "-O0");

  const fs::path ptx = context_.scratch / output_ending(step, ".ptx");
  const fs::path stubs = context_.scratch / output_ending(step, ".stub.c");
  std::optional<StepResult> optimised;
  std::string optimised_stubs;
  StepResult witnessed;
  const auto optimise = [&]() -> std::optional<std::string> {
    if (optimised.emplace(execute(step, cwd)).exit_code != 0) return std::nullopt;
    optimised_stubs = read_file(stubs);
    return read_file(ptx);
  };
  const auto witness = [&]() -> std::optional<Digest> {
    witnessed = execute(quick, cwd);
    // Whoever takes the code keeps the stubs of their witness.
    if (witnessed.exit_code != 0 || (optimised && read_file(stubs) != optimised_stubs))
      return std::nullopt;
    const std::string code = read_file(ptx);
    const std::string lowered = read_file(context_.scratch / output_ending(step, ".gpu"));
    return Sha256()
        .field(code)
        .field(digest_of_lowered_code(lowered, code).hex())
        .field(replace_all(read_file(stubs), context_.scratch.native(), stable_steps))
        .field(hints_of_torch(read_file(context_.scratch / step.inputs.back())))
        .digest();
  };
  // A witness takes about one and a half parses, and the first cell pays for one too.
  const auto was_heavy = [&] {
    const double parsing = context_.runner.seconds_of("cudafe++");
    if (request_.settings.always_witness) return true;
    return parsing > 0 && context_.runner.seconds_of(step.name) > 2.5 * parsing;
  };
  const WitnessedCode code = share_by_witness(
      context_.store, {unit.digest(), request_.settings.torch, optimise, witness, was_heavy});

  StepResult result = optimised.value_or(witnessed);
  if (!code.ptx) return result;
  write_file(ptx, *code.ptx);
  if (optimised) write_file(stubs, optimised_stubs);
  result.was_stored = !optimised;
  if (!optimised) {
    context_.store.count(counter::step_hits);
    result.across_torch = std::string(optimised_under) + code.taken_from;
  } else if (!code.why_not.empty()) {
    result.across_torch = "its device code is for one torch, as " + code.why_not;
  }
  return result;
}

StepResult DeviceSteps::run(NvccStep step, const std::vector<std::string>& read) const {
  // The step that names the unit comes before those of every architecture.
  if (request_.owns_arch && makes_device_code(step) && !step.has("--gen_module_id_file") &&
      !request_.owns_arch(arch_of_step(step.name)))
    throw LeftToOtherShards();
  seed(step, read);
  allow_threads(step);
  Store& store = context_.store;
  // With -G, cicc records its working folder; the others record their arguments.
  const bool front_end = step.kind == NvccStep::Kind::front_end;
  const fs::path cwd = request_.view.renames() ? "/" : request_.cwd;
  const bool names_unit = step.has("--gen_module_id_file");
  if (names_unit && !step.is_cicc() && release_ < 1300 && shares_torch())
    return name_unit(step, cwd, read);
  // For --source-in-ptx, cicc opens the source files, which it finds only by their real paths.
  const bool reads_source = step.has("-show-src") && !request_.view.renames();
  if (!store.enabled() || request_.settings.verify || !makes_device_code(step) || reads_source)
    return execute(step, cwd);

  const Digest key = step_key(step, front_end ? cwd : "");
  const Store::Claim claim = store.claim(key);
  if (const auto stored = store.fetch(key)) {
    const Products products = Products::decode(*stored);
    for (std::size_t at = 0; at < step.outputs.size(); ++at)
      write_file(context_.scratch / step.outputs[at], products.files.at(at));
    store.count(counter::step_hits);
    return {.out = products.out, .err = products.err, .was_stored = true};
  }
  const bool has_witness = step.is_cicc() && !names_unit && shares_torch() &&
                           !output_ending(step, ".stub.c").empty() &&
                           !output_ending(step, ".gpu").empty();
  StepResult result = has_witness ? optimise_once(step, cwd, read) : execute(step, cwd);
  if (result.exit_code != 0) return result;
  Products products{.out = result.out, .err = result.err};
  for (const std::string& output : step.outputs)
    products.files.push_back(try_read_file(context_.scratch / output).value_or(""));
  store.publish(key, products.encode());
  return result;
}

}  // namespace kw::cc
