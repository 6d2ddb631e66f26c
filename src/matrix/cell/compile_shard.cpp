#include "matrix/cell/compile_shard.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/read_json.h"
#include "base/text.h"
#include "matrix/record/build_record.h"

namespace kw {

namespace {

// One file, or one of its architectures.
struct ShardPiece {
  std::string path;
  std::uint64_t arch = 0;
  double seconds = 0;
};

bool is_device_source(const std::string& path) {
  return Vendor::of_source(fs::path(path).extension().native()).is_gpu();
}

double total_seconds(const std::map<std::string, double>& steps) {
  return std::accumulate(steps.begin(), steps.end(), 0.0,
                         [](double sum, const auto& step) { return sum + step.second; });
}

// Each shard that has an architecture of a file repeats the steps that are of none.
std::vector<ShardPiece> timed_pieces(const CompileTimes& times, bool may_divide,
                                     std::size_t count) {
  double all = 0;
  for (const auto& [path, steps] : times) all += total_seconds(steps);
  std::vector<ShardPiece> pieces;
  for (const auto& [path, steps] : times) {
    std::map<std::uint64_t, double> by_arch;
    for (const auto& [name, seconds] : steps) by_arch[arch_of_step(name)] += seconds;
    const double common = by_arch[0];
    by_arch.erase(0);
    if (!may_divide || by_arch.size() < 2 ||
        total_seconds(steps) < all / static_cast<double>(2 * count)) {
      pieces.push_back({path, 0, total_seconds(steps)});
      continue;
    }
    for (const auto& [arch, seconds] : by_arch) pieces.push_back({path, arch, seconds + common});
  }
  std::ranges::stable_sort(pieces, std::greater(), &ShardPiece::seconds);
  return pieces;
}

void give_piece(const ShardPiece& piece, std::size_t shard,
                std::map<std::string, cc::CompileShare::Owners>& files) {
  cc::CompileShare::Owners& owners = files[piece.path];
  owners.whole = shard;
  owners.milliseconds = std::max(
      owners.milliseconds, static_cast<std::uint64_t>(std::clamp(piece.seconds, 0.0, 1e9) * 1e3));
  if (piece.arch != 0) owners.by_arch[piece.arch] = shard;
}

std::vector<std::string> sources_below(const fs::path& root) {
  std::vector<std::string> sources;
  for (auto entry =
           fs::recursive_directory_iterator(root, fs::directory_options::skip_permission_denied);
       entry != fs::end(entry); ++entry) {
    if (entry->path().filename() == ".git") entry.disable_recursion_pending();
    const std::string path = entry->path().lexically_relative(root);
    if (is_device_source(path) || matches_any({"*.c", "*.cc", "*.cpp", "*.cxx"}, path))
      sources.push_back(path);
  }
  return sources;
}

}  // namespace

CompileTimes read_compile_times(const fs::path& path) {
  CompileTimes times;
  if (path.empty()) return times;
  if (!fs::exists(path))
    throw Error(format("compile-times names {}, which is not there", path),
                "shards agree only if each is given the same times");
  std::vector<fs::path> files = {path};
  for (std::size_t i = 0; i < files.size(); ++i) {
    for (const fs::path& inner : list_folder(files[i])) {
      if (!fs::is_symlink(inner) &&
          (is_folder(inner) ||
           matches_any({record_name, "compile-shard-*.json"}, inner.filename())))
        files.push_back(inner);
    }
    if (is_folder(files[i])) continue;
    try {
      for (const CompiledUnit& unit : record_of(parse_json(read_file(files[i]))).compiles.units) {
        for (const StepRun& step : unit.steps) {
          // A generated file's folder differs from build to build.
          double& seconds =
              times[unit.source.is_absolute() ? unit.source.filename() : unit.source][step.name];
          seconds = std::max(seconds, step.seconds);
        }
      }
    } catch (const std::exception& error) {
      throw Error(format("{} holds no compile times", files[i]), error.what(),
                  "remove it, for every shard");
    }
  }
  return times;
}

std::string shard_stem(const Shard& shard) {
  return format("compile-shard-{}-of-{}", shard.index, shard.count);
}

std::string shard_log_name(const Shard& shard) {
  return shard_stem(shard) + ".log";
}

std::map<std::string, cc::CompileShare::Owners> assign_compiles(
    const std::vector<std::string>& sources, const CompileTimes& times,
    const std::set<std::uint64_t>& archs, std::size_t count) {
  std::map<std::string, cc::CompileShare::Owners> files;
  std::vector<double> loads(count);
  for (const ShardPiece& piece : timed_pieces(times, !archs.empty(), count)) {
    const auto least = std::ranges::min_element(loads);
    *least += piece.seconds;
    give_piece(piece, least - loads.begin(), files);
  }
  // The others are dealt out in turn. Neighbours in a folder are alike, and are all built or none.
  std::set<std::pair<bool, std::string>> untimed;
  for (const std::string& path : sources) {
    if (!files.contains(path)) untimed.emplace(!is_device_source(path), path);
  }
  const bool are_few =
      static_cast<std::size_t>(std::ranges::count_if(sources, is_device_source)) < 2 * count;
  std::size_t turn = std::ranges::min_element(loads) - loads.begin();
  for (const auto& [is_host, path] : untimed) {
    const bool is_divided = !is_host && are_few && archs.size() > 1;
    for (const std::uint64_t arch : is_divided ? archs : std::set<std::uint64_t>{0})
      give_piece({path, arch}, turn++ % count, files);
  }
  return files;
}

cc::CompileShare share_of(const Cell& cell, const fs::path& root) {
  const ClusterSettings& cluster = cell.settings.cluster;
  const Shard shard = cluster.compile_shard.value();
  std::set<std::uint64_t> archs;
  for (const GpuArch& arch : cell.gpu_archs) {
    if (cell.toolkit.vendor.is_cuda()) archs.insert(arch.number);
  }
  return {.index = shard.index - 1,
          .count = shard.count,
          .machine = elf_machine(cell.cpu),
          .files = assign_compiles(sources_below(root), read_compile_times(cluster.compile_times),
                                   archs, shard.count)};
}

}  // namespace kw
