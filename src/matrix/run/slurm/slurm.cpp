#include "matrix/run/slurm/slurm.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/process.h"
#include "base/secrets.h"
#include "base/text.h"

namespace kw {
namespace {

constexpr double answer_seconds = 120;

// A user's defaults, such as SQUEUE_PARTITION or SCANCEL_INTERACTIVE, would hide or spare our jobs.
Variables without_filters(const Variables& own) {
  Variables variables;
  for (const auto& [name, value] : own) {
    if (!name.starts_with("SQUEUE_") && !name.starts_with("SCANCEL_")) variables.set(name, value);
  }
  // Only sbatch reads this one, and prefers it.
  if (const auto clusters = own.get("SBATCH_CLUSTERS")) variables.set("SLURM_CLUSTERS", *clusters);
  return variables;
}

}  // namespace

std::string SlurmJobs::output_of(const Process& process, const std::string& failure,
                                 const std::string& hint) const {
  const ProcessResult result = host_.run(process);
  if (result.ok()) return result.out;
  const std::string_view said = trim(result.err);
  throw Error(failure,
              said.empty() ? format("{} gave no answer", process.argv[0]) : hide_secrets(said),
              hint);
}

fs::path SlurmJobs::program(const std::string& name) const {
  if (const auto found = host_.find(name)) return *found;
  throw Error("Slurm cannot be used here", format("{} is not on PATH", name),
              "run this on a machine that submits jobs, or use --executor local");
}

bool SlurmJobState::has_ended() const {
  // From "JOB STATE CODES" in squeue(1). A state that is not known counts as alive.
  return std::ranges::count(split_list("BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL "
                                       "OUT_OF_MEMORY PREEMPTED REVOKED SPECIAL_EXIT TIMEOUT"),
                            state) > 0;
}

SlurmJobs::SlurmJobs(std::string name, const FileLock& lock, Host host)
    : name_(std::move(name)), host_(std::move(host)) {
  for (const char* needed : {"sbatch", "squeue"}) program(needed);
  output_of({.argv = selecting("scancel"),
             .variables = without_filters(host_),
             .timeout = answer_seconds},
            "Slurm does not answer", "see whether `squeue` works here");
  const auto cancel = [argv = selecting("scancel"), variables = without_filters(host_)] {
    replace_process(argv, variables);
  };
  if (!guard_.emplace(cancel, &lock.file()).is_watching())
    throw Error::system("cannot start the process that guards Slurm's jobs", errno);
}

std::vector<std::string> SlurmJobs::selecting(const std::string& name) const {
  return {program(name), "--name=" + name_, format("--user={}", getuid())};
}

std::string SlurmJobs::submit(const std::vector<std::string>& options, const fs::path& script,
                              Variables variables) const {
  for (const char* name : {"SBATCH_WAIT", "SBATCH_ERROR"}) variables.unset(name);
  std::vector<std::string> argv = {program("sbatch")};
  argv.insert(argv.end(), options.begin(), options.end());
  argv.insert(argv.end(), {"--parsable", "--export=ALL", "--job-name=" + name_, script});
  const std::string answer =
      output_of({.argv = argv, .variables = variables}, "Slurm refused the jobs",
                "fit slurm-cpus, slurm-memory and slurm-options to the nodes that `sinfo -N -l` "
                "lists");
  // "ID" or "ID;CLUSTER", after whatever a site's wrapper has to say.
  const std::vector<std::string> lines = split_lines(trim(answer));
  std::string id = lines.empty() ? "" : split(lines.back(), ';')[0];
  if (!parse_number(id)) throw Error("sbatch did not name the job", hide_secrets(trim(answer)));
  return id;
}

std::map<std::string, SlurmJobState> SlurmJobs::states() const {
  std::vector<std::string> argv = selecting("squeue");
  argv.insert(argv.end(),
              {"--noheader", "--all", "--array", "--states=all", "--format=%F_%K|%T|%N|%r"});
  const std::string answer =
      output_of({.argv = argv, .variables = without_filters(host_), .timeout = answer_seconds},
                "Slurm does not answer", {});
  std::map<std::string, SlurmJobState> states;
  for (const std::string& line : split_lines(answer)) {
    if (const auto fields = split(line, '|'); fields.size() >= 4)
      states[fields[0]] = {fields[1], fields[2], fields[3]};
  }
  return states;
}

}  // namespace kw
