#include <algorithm>

#include "base/units.h"
#include "model/config/key_tables.h"

namespace kw {
namespace {

void set_executor(Settings& settings, const Value& value) {
  const std::string name = to_lower(trim(value.string()));
  if (name != "local" && name != "slurm") {
    throw Error(format("\"{}\" is not an executor", value.text), {},
                "use local or slurm; --shard serves any other scheduler");
  }
  settings.cluster.executor =
      name == "slurm" ? ClusterSettings::Executor::slurm : ClusterSettings::Executor::local;
}

template <unsigned ClusterSettings::* Member, unsigned Least>
void set_count(Settings& settings, const Value& value) {
  const auto count = parse_number(trim(value.string()));
  if (!count || *count < Least || *count > 4096) {
    throw Error(format("`{}` cannot be \"{}\"", value.key, value.text), {},
                format("use a whole number from {} to 4096", Least));
  }
  settings.cluster.*Member = static_cast<unsigned>(*count);
}

void set_compile_shard(Settings& settings, const Value& value) {
  constexpr std::size_t most_shards = 4096;
  if (settings.cluster.compile_shard.emplace(Shard::parse(value.string())).count > most_shards)
    throw Error(format("{} has too many shards", value.text),
                format("the limit is {}", most_shards));
}

void set_time_limit(Settings& settings, const Value& value) {
  const auto seconds = parse_duration(value.string());
  if (!seconds)
    throw Error(format("\"{}\" is not a length of time", value.text), {},
                "write it with its unit, like 330m or 5h30m");
  settings.cluster.time_limit = *seconds;
}

void set_memory(Settings& settings, const Value& value) {
  if (to_lower(trim(value.string())) == "none") {
    settings.cluster.memory = 0;
    return;
  }
  // To Slurm a bare number is megabytes, and to every other size here it is bytes.
  const auto size = parse_size(value.string());
  if (!size || *size < 1'000'000) {
    throw Error(format("\"{}\" is not an amount of memory", value.text), {},
                "write it with a unit, like 32GiB; none requests no memory");
  }
  settings.cluster.memory = size;
}

// Refuses an option that would undo a request of ours, or hide the jobs from us.
void require_free_option(const std::string& option) {
  struct Taken {
    const char* names;
    const char* hint;
  };
  const std::string name = option.starts_with("--") ? split(option, '=')[0] : option.substr(0, 2);
  for (const Taken& taken : std::initializer_list<Taken>{
           {"-c --cpus-per-task", "use slurm-cpus"},
           {"--mem --mem-per-cpu --mem-per-gpu", "use slurm-memory"},
           {"--requeue", "use slurm-retries"},
           {"-M --clusters", "set the variable SLURM_CLUSTERS to one cluster"},
           {"-a --array -J --job-name -o --output -e --error -D --chdir -N --nodes -n --ntasks "
            "-W --wait --export --export-file --wrap --test-only -Q --quiet",
            "leave it out"}}) {
    if (std::ranges::count(split_list(taken.names), name) == 0) continue;
    throw Error(format("`slurm-options` cannot hold {}", name),
                "kernelwheel decides that, to submit and follow the jobs", taken.hint);
  }
}

void set_sbatch_options(Settings& settings, const Value& value) {
  std::vector<std::string>& words = settings.cluster.sbatch_options;
  words.clear();
  for (const std::string& item : value.strings()) {
    const std::string option(trim(item));
    if (!option.starts_with('-') || contains(option, " -")) {
      throw Error(format("\"{}\" is not one option of sbatch", item), {},
                  R"(write one an item, like ["--partition=build", "--time=2:00:00"])");
    }
    // "--partition build", as it is typed in a shell.
    const std::size_t end = option.find_first_of(" =");
    const bool is_spaced = end != std::string::npos && option[end] == ' ';
    words.push_back(is_spaced ? format("{}{}{}", option.substr(0, end),
                                       option.starts_with("--") ? "=" : "",
                                       trim(std::string_view(option).substr(end)))
                              : option);
    require_free_option(words.back());
  }
}

}  // namespace

std::vector<Key> cluster_keys() {
  using enum Key::Scope;
  using enum Key::Type;
  using C = ClusterSettings;
  return {
      {"executor", run, text, "Where cells are built: local or slurm. Default: local",
       set_executor},
      {"group-by", run, text,
       "torch gives each torch version its own groups; toolkit keeps them together. Default: torch",
       [](Settings& s, const Value& v) {
         s.cluster.groups_by_toolkit = choice_of(v, {"torch", "toolkit"}) == 1;
       }},
      {"compile-shard", run, text,
       "I/N: only compile part I of N into the cache, and make no wheel", set_compile_shard},
      {"compile-times", run, folder,
       "The output folder of an earlier build or of its shards, by whose times shards are balanced",
       set_text<&Settings::cluster, &C::compile_times>},
      {"spread", run, text,
       "Compile shards for each group, on Slurm and in `plan --format github-shards`. Default: 1",
       set_count<&C::spread, 1>},
      {"time-limit", run, text, "End the build after this long, such as 5h30m, with exit code 75",
       set_time_limit},
      {"slurm-cpus", run, text, "CPUs to request for each job. Default: jobs if that is set, or 4",
       set_count<&C::cpus, 1>},
      {"slurm-memory", run, text, "Memory to request for each job, or none. Default: 4GiB a CPU",
       set_memory},
      {"slurm-max-jobs", run, text, "Jobs that may run at a time. Default: no limit",
       set_count<&C::max_jobs, 1>},
      {"slurm-retries", run, text, "How often a lost job is submitted again. Default: 2",
       set_count<&C::retries, 0>},
      {"slurm-options", run, items, "Further options of sbatch, such as --partition=build",
       set_sbatch_options},
  };
}

}  // namespace kw
