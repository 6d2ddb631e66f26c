// Submitting, watching and cancelling job arrays, through Slurm's own commands.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/guard.h"
#include "base/host.h"

namespace kw {

// What squeue says of one job of an array.
struct SlurmJobState {
  // Such as PENDING, RUNNING or NODE_FAIL.
  std::string state;
  std::string node;
  // Why it waits.
  std::string reason;

  bool has_ended() const;
};

// The jobs of this user that have one name. None outlives this object, or this process: a guard
// process cancels them when either is gone, even after SIGKILL.
class SlurmJobs {
 public:
  // Cancels any that an earlier run left. The guard keeps `lock` until its work is done, so that it
  // cannot cancel the jobs of the lock's next holder.
  SlurmJobs(std::string name, const FileLock& lock, Host host);

  // Returns the array's id. The jobs get `variables`.
  std::string submit(const std::vector<std::string>& options, const fs::path& script,
                     Variables variables) const;
  // By "ARRAY_INDEX". Slurm forgets a job some minutes after its end. Throws if it does not answer.
  std::map<std::string, SlurmJobState> states() const;

 private:
  std::vector<std::string> selecting(const std::string& name) const;

  fs::path program(const std::string& name) const;
  std::string output_of(const Process& process, const std::string& failure,
                        const std::string& hint) const;

  std::string name_;
  Host host_;
  std::optional<Guard> guard_;
};

}  // namespace kw
