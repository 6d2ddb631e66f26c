#include "compile/drivers/clang_jobs.h"

#include <algorithm>
#include <atomic>
#include <future>

#include "base/text.h"
#include "compile/cache/counters.h"
#include "compile/request/source_scan.h"
#include "compile/words.h"

namespace kw::cc {

namespace {

struct ClangJob {
  std::vector<std::string> argv;
  // Such as "compile gfx942".
  std::string name;
  // Empty unless it compiles device code.
  std::string arch;
  std::vector<std::string> outputs;
  // Those of earlier jobs.
  std::vector<std::string> inputs;
  std::vector<std::size_t> after;

  bool is_compiler() const { return argv.size() > 1 && argv[1] == "-cc1"; }
};

ClangJob describe_job(std::vector<std::string> argv, const std::vector<ClangJob>& earlier) {
  ClangJob job{.argv = std::move(argv)};
  for (std::size_t at = 1; at < job.argv.size(); ++at) {
    std::string_view word = job.argv[at];
    if (job.argv[at - 1] == "-o") job.outputs.emplace_back(word);
    if (consume(word, "-output=") || consume(word, "-outputs="))
      std::ranges::move(split(word, ','), std::back_inserter(job.outputs));
    if (job.argv[at - 1] == "-target-cpu" && std::ranges::count(job.argv, "-fcuda-is-device") > 0)
      job.arch = word;
  }
  for (std::size_t at = 0; at < earlier.size(); ++at) {
    for (const std::string& file : earlier[at].outputs) {
      if (std::ranges::none_of(job.argv,
                               [&](const std::string& word) { return contains(word, file); }))
        continue;
      job.inputs.push_back(file);
      job.after.push_back(at);
    }
  }
  job.name = job.is_compiler() ? "compile" : fs::path(job.argv[0]).filename();
  const std::string& arch =
      job.arch.empty() && job.after.size() == 1 ? earlier[job.after[0]].arch : job.arch;
  if (!arch.empty()) job.name += " " + arch;
  return job;
}

class ClangRun {
 public:
  ClangRun(const CompileContext& context, const ClangCommand& command)
      : context_(context), request_(context.request), command_(command) {}

  bool plan() {
    std::vector<std::string> argv = command_.argv;
    argv.emplace_back("-###");
    const ProcessResult listing = run_process({.argv = argv, .variables = command_.variables});
    for (const std::string& line : split_lines(listing.err)) {
      if (line.starts_with(" \"")) {
        auto words = split_shell_command(line);
        if (!words || words->empty()) return false;
        const ClangJob& job = jobs_.emplace_back(describe_job(std::move(*words), jobs_));
        const auto is_ours = [&](const std::string& file) {
          return is_within(file, context_.scratch);
        };
        if (job.outputs.empty() || !std::ranges::all_of(job.outputs, is_ours)) return false;
      } else if (contains(line, "error:")) {
        return false;
      } else if (contains(line, "warning:")) {
        warnings_ += line + "\n";
      }
    }
    return listing.ok() &&
           std::ranges::any_of(jobs_, [](const ClangJob& job) { return !job.arch.empty(); });
  }

  ProcessResult run() {
    // Outside a cell nothing would keep the jobs of many files within the machine's cores.
    const auto policy = request_.settings.cell ? std::launch::async : std::launch::deferred;
    std::vector<std::shared_future<ProcessResult>> done;
    done.reserve(jobs_.size());
    for (std::size_t at = 0; at < jobs_.size(); ++at) {
      const auto needed =
          collect(jobs_[at].after, [&](std::size_t earlier) { return done[earlier]; });
      done.emplace_back(std::async(policy, [=, this] {
        for (const auto& earlier : needed) {
          if (!earlier.get().ok()) return ProcessResult{.exit_code = 1};
        }
        return run_job(jobs_[at], header_list(at));
      }));
    }
    ProcessResult whole{.err = warnings_};
    std::string headers;
    // The other architectures would repeat an error.
    for (std::size_t at = 0; at < jobs_.size() && whole.ok(); ++at) {
      const ProcessResult& result = done[at].get();
      whole.exit_code = result.exit_code;
      whole.out += result.out;
      whole.err += result.err;
      headers += try_read_file(header_list(at)).value_or("");
    }
    write_file(command_.header_list, headers);
    return whole;
  }

 private:
  fs::path header_list(std::size_t job) const { return format("{}.{}", command_.header_list, job); }

  // What a device pass reads: its text, and the files themselves for columns and pragmas.
  struct Sources {
    Digest digest;
    std::map<std::string, std::string> identities;
  };

  std::optional<Sources> sources_of(const ClangJob& job, std::vector<std::string> argv,
                                    const fs::path& headers) const {
    Sha256 hash;
    Sources sources;
    std::string text;
    if (job.inputs.empty()) {
      const auto action = std::ranges::find_if(
          argv, [](const auto& word) { return is_one_of(word, "-emit-obj -emit-llvm-bc -S"); });
      if (action == argv.end()) return std::nullopt;
      *action = "-E";
      const ProcessResult result =
          context_.runner.run("preprocess " + job.arch,
                              {.argv = argv, .variables = command_.variables}, preprocess_cost);
      if (!result.ok()) return std::nullopt;
      text = read_file(job.outputs[0]);
      for (const std::string& path :
           split_lines(request_.source() + "\n" + try_read_file(headers).value_or(""))) {
        if (!is_file(path)) return std::nullopt;
        if (sources.identities.emplace(path, file_identity(path)).second)
          hash.field(context_.digests.of(path).hex());
      }
    }
    for (const std::string& input : job.inputs) text += read_file(input);
    if (may_have_assembler_read(text)) return std::nullopt;
    sources.digest = hash.field(with_stable_markers(context_, text)).digest();
    return sources;
  }

  Digest key_of(const ClangJob& job, const Sources& sources) const {
    Sha256 hash;
    hash.field("clang job 1")
        .field(sources.digest.hex())
        .field(request_.view.stable(request_.cwd.native()));
    for (const std::string& word : job.argv) {
      const bool is_temporary = word.starts_with(context_.scratch.native());
      hash.field(is_temporary ? "" : request_.view.stable_text(replace_all(word, "=", "/=")));
      // The compiler, and the device libraries.
      if (!is_temporary && word.starts_with('/') && is_file(word))
        hash.field(context_.digests.of(word).hex());
    }
    for (const std::string& path : command_.probe().watched) {
      if (contains(fs::path(path).filename().native(), ".so") && is_file(path))
        hash.field(context_.digests.of(path).hex());
    }
    return hash.digest();
  }

  ProcessResult run_job(const ClangJob& job, const fs::path& headers) const {
    std::vector<std::string> argv = job.argv;
    std::ranges::replace(argv, command_.header_list.native(), headers.native());
    const auto execute = [&] {
      return context_.runner.run(job.name, {.argv = argv, .variables = command_.variables},
                                 job.is_compiler() ? unknown_cost : preprocess_cost);
    };
    Store& store = context_.store;
    const bool is_cached = !job.arch.empty() && job.outputs.size() == 1 && store.enabled() &&
                           !request_.settings.verify;
    const auto sources = is_cached ? sources_of(job, argv, headers) : std::nullopt;
    if (!sources) return execute();
    const Digest key = key_of(job, *sources);
    const Store::Claim claim = store.claim(key);
    if (const auto stored = store.fetch(key)) {
      const Products products = Products::decode(*stored);
      write_file(job.outputs[0], products.files.at(0));
      store.count(counter::step_hits);
      return {.out = request_.view.local_text(products.out),
              .err = request_.view.local_text(products.err)};
    }
    ProcessResult result = execute();
    const bool is_unchanged = std::ranges::all_of(sources->identities, [](const auto& file) {
      return file_identity(file.first) == file.second;
    });
    if (!result.ok() || !is_unchanged) return result;
    const Products products{request_.view.stable_text(result.out),
                            request_.view.stable_text(result.err),
                            {read_file(job.outputs[0])}};
    if (!request_.view.leaks_into(products.files[0])) store.publish(key, products.encode());
    return result;
  }

  const CompileContext& context_;
  const Request& request_;
  const ClangCommand& command_;
  std::vector<ClangJob> jobs_;
  std::string warnings_;
};

}  // namespace

std::optional<ProcessResult> run_clang_jobs(const CompileContext& context,
                                            const ClangCommand& command) {
  ClangRun run(context, command);
  return run.plan() ? std::optional(run.run()) : std::nullopt;
}

}  // namespace kw::cc
