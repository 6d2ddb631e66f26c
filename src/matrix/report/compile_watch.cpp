#include "matrix/report/compile_watch.h"

#include <unistd.h>

#include "base/text.h"
#include "compile/remarks.h"
#include "compile/request/settings.h"

namespace kw {
namespace {

constexpr double pulse_seconds = 30;

struct SeenProcess {
  std::string parent;
  std::uint64_t memory = 0;
  // A launcher of the cell, or a guard that one has forked.
  bool is_launcher = false;
};

// By their ids. One may end at any moment.
std::map<std::string, SeenProcess> list_processes(const fs::path& folder) {
  const std::string own = format("{}={}/settings", cc::settings_variable, folder) + '\0';
  std::map<std::string, SeenProcess> processes;
  for (const fs::path& path : list_folder("/proc")) {
    if (!parse_number(path.filename().native())) continue;
    const std::string stat = try_read_file(path / "stat").value_or("");
    // proc(5): after the name, the second field is the parent and the 22nd the resident pages.
    const std::vector<std::string> fields = split_any(stat.substr(stat.rfind(')') + 1), " ");
    if (fields.size() < 22) continue;
    const std::vector<std::string> argv = split(try_read_file(path / "cmdline").value_or(""), '\0');
    processes[path.filename()] = {
        fields[1], parse_number(fields[21]).value_or(0) * static_cast<unsigned>(getpagesize()),
        argv.size() > 1 && argv[1] == "cc" &&
            contains(try_read_file(path / "environ").value_or(""), own)};
  }
  return processes;
}

std::string describe_compiles(const fs::path& folder) {
  const std::map<std::string, SeenProcess> processes = list_processes(folder);
  // By the launcher: the memory of the programs below it.
  std::map<std::string, std::uint64_t> running;
  for (const auto& [id, process] : processes) {
    std::string launcher;
    std::size_t depth = 0;
    for (auto above = processes.find(process.parent);
         above != processes.end() && ++depth < processes.size();
         above = processes.find(above->second.parent)) {
      if (above->second.is_launcher) launcher = above->first;
    }
    if (!launcher.empty() && !process.is_launcher) running[launcher] += process.memory;
  }
  std::uint64_t memory = 0;
  for (const auto& [launcher, bytes] : running) memory += bytes;
  const CompileTally tally = read_tally(folder);
  return format("{} file{} done, {} of them shared; {} running in {}", tally.units.size(),
                tally.units.size() == 1 ? "" : "s", tally.shared, running.size(),
                format_size(memory));
}

void watch_compiles(const std::stop_token& stop, Progress& progress, const std::string& cell,
                    const fs::path& folder) {
  const Stopwatch stopwatch;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any tick;
  bool has_told = false;
  double next_pulse = pulse_seconds;
  for (bool is_over = false; !is_over;) {
    is_over = tick.wait_for(lock, stop, std::chrono::milliseconds(250),
                            [&] { return stop.stop_requested(); });
    if (const auto remarks = read_remarks(folder); !has_told && remarks.contains(targets_remark)) {
      progress.say(cell, "warning: " + remarks.at(targets_remark));
      has_told = true;
    }
    if (is_over || stopwatch.seconds() < next_pulse) continue;
    next_pulse = stopwatch.seconds() + pulse_seconds;
    progress.pulse(cell, format("compiling for {}: {}", format_duration(stopwatch.seconds()),
                                describe_compiles(folder)));
  }
}

}  // namespace

CompileWatch::CompileWatch(Progress& progress, const std::string& cell, const fs::path& folder)
    : thread_([&progress, cell, folder](const std::stop_token& stop) {
        try {
          watch_compiles(stop, progress, cell, folder);
        } catch (const Error&) {
          // A job's events cannot be written. The cell's own thread will meet that too.
          return;
        }
      }) {}

}  // namespace kw
