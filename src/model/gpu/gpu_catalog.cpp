#include "model/gpu/gpu_catalog.h"

#include <algorithm>

#include "base/text.h"
#include "model/document.h"
#include "model/python/version.h"
#include "model/tables.h"

namespace kw {
namespace {

struct CudaRelease {
  unsigned number;
  unsigned ptx;
  unsigned driver;
};

unsigned driver_of(const Value& row) {
  const Value* driver = row.find("driver");
  return driver != nullptr ? driver->number() : 0;
}

// 1302 for "13.2".
unsigned number_of(const Value& text) {
  const Version version = Version::parse(text.string());
  return static_cast<unsigned>(version.part(0) * 100 + version.part(1));
}

const std::vector<CudaRelease>& cuda_releases() {
  static const auto releases = [] {
    std::vector<CudaRelease> rows;
    const Value table = embedded_table("data/gpus.toml");
    for (const Value& row : table_rows(table, "cuda")) {
      if (std::ranges::count(rows, number_of(row.at("release")), &CudaRelease::number) > 0)
        continue;
      rows.push_back({number_of(row.at("release")), number_of(row.at("ptx")), driver_of(row)});
    }
    std::ranges::sort(rows, {}, &CudaRelease::number);
    return rows;
  }();
  return releases;
}

std::string squeezed(std::string_view name) {
  return join(split_any(to_lower(name), " -_"), "");
}

}  // namespace

std::optional<GpuArch> find_gpu_by_name(std::string_view text) {
  for (const Gpu& gpu : gpu_catalog()) {
    for (const std::string& name : gpu.names) {
      if (squeezed(name) == squeezed(text)) return gpu.arch;
    }
  }
  return std::nullopt;
}

std::string Gpu::title() const {
  return names.empty() ? arch.name() : format("{} ({})", names.front(), arch.name());
}

const std::vector<Gpu>& gpu_catalog() {
  static const auto catalog = [] {
    std::vector<Gpu> gpus;
    const Value table = embedded_table("data/gpus.toml");
    for (const Value& row : table_rows(table, "gpu")) {
      Gpu gpu{GpuArch::parse(row.at("arch").string()), row.at("names").strings(), driver_of(row)};
      if (const Value* jetson = row.find("jetson")) gpu.is_jetson = jetson->boolean();
      if (const Value* release = row.find("shared-from")) gpu.shared_from = number_of(*release);
      gpu.processor = gpu.arch.target;
      if (const Value* features = row.find("features")) gpu.features = features->strings();
      if (const Value* generic = row.find("generic")) gpu.generic = generic->string();
      if (std::ranges::count(gpus, gpu.arch, &Gpu::arch) == 0) gpus.push_back(std::move(gpu));
    }
    return gpus;
  }();
  return catalog;
}

Gpu gpu_for(const GpuArch& arch) {
  const std::vector<std::string> parts = split(arch.target, ':');
  const std::string processor = parts.empty() ? "" : parts.front();
  GpuArch hardware{.family = arch.family, .number = arch.number, .target = processor};
  const auto known = std::ranges::find(gpu_catalog(), hardware, &Gpu::arch);
  Gpu gpu = known != gpu_catalog().end() ? *known : Gpu{.arch = hardware, .processor = processor};
  gpu.arch.target = arch.target;
  // A feature that is spelled out, such as "xnack+", replaces the usual setting.
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::string name = parts[i].substr(0, parts[i].size() - 1);
    std::erase_if(gpu.features, [&](const std::string& usual) { return usual.starts_with(name); });
    gpu.features.push_back(parts[i]);
  }
  return gpu;
}

GpuArch parse_gpu_or_arch(std::string_view text) {
  if (const auto named = find_gpu_by_name(text)) return *named;
  if (const auto arch = GpuArch::try_parse(text)) return *arch;
  std::vector<std::string> names;
  for (const Gpu& gpu : gpu_catalog())
    names.insert(names.end(), gpu.names.begin(), gpu.names.end());
  throw Error::usage(format("\"{}\" is neither a GPU architecture nor a known GPU", text),
                     "the known GPUs are " + join(names, ", "),
                     "give its architecture, such as 8.0, 9.0a, 10.0+PTX or gfx90a");
}

std::vector<GpuArch> parse_gpu_list(std::string_view text) {
  std::vector<GpuArch> archs;
  for (const std::string& item : split_any(text, ",;")) {
    if (const auto named = find_gpu_by_name(item)) {
      archs.push_back(*named);
      continue;
    }
    const std::vector<std::string> words = split_list(item);
    const bool is_list = std::ranges::all_of(words, [](const std::string& word) {
      return find_gpu_by_name(word) || GpuArch::try_parse(word);
    });
    for (const std::string& word : is_list ? words : std::vector{item}) {
      archs.push_back(parse_gpu_or_arch(word));
    }
  }
  return archs;
}

std::optional<unsigned> driver_for_ptx(unsigned version) {
  for (const CudaRelease& release : cuda_releases()) {
    if (release.ptx >= version) return release.driver;
  }
  return std::nullopt;
}

std::optional<unsigned> driver_for_cuda(unsigned major) {
  return driver_for_release(major * 100);
}

std::optional<unsigned> driver_for_release(unsigned release) {
  for (const CudaRelease& known : cuda_releases()) {
    if (known.number >= release) return known.driver;
  }
  return std::nullopt;
}

unsigned newest_known_driver() {
  return cuda_releases().back().driver;
}

unsigned cuda_major_for_ptx(unsigned version) {
  for (const CudaRelease& release : cuda_releases()) {
    if (release.ptx >= version) return release.number / 100;
  }
  return cuda_releases().back().number / 100;
}

}  // namespace kw
