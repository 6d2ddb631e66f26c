#include "model/gpu/toolkit_table.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/text.h"
#include "model/document.h"
#include "model/gpu/gpu_catalog.h"
#include "model/tables.h"

namespace kw {
namespace {

const Value& toolkit_table() {
  static const Value table = embedded_table("data/toolkits.toml");
  return table;
}

// In order, as the table's own lists are searched.
std::vector<GpuArch> archs_in(const Value& list) {
  std::vector<GpuArch> archs;
  for (const std::string& word : list.words()) archs.push_back(GpuArch::parse(word));
  std::ranges::sort(archs);
  return archs;
}

std::vector<ToolkitFacts> read_rows() {
  std::vector<ToolkitFacts> rows;
  for (const Value& row : table_rows(toolkit_table(), "toolkit")) {
    ToolkitFacts facts;
    if (const Value* archs = row.find("archs")) facts.archs = archs_in(*archs);
    if (const Value* archs = row.find("default")) facts.default_archs = archs_in(*archs);
    for (const char* family : {"gcc", "clang"}) {
      if (const Value* newest = row.find(family)) {
        facts.newest_host_compiler[family] = newest->number();
      }
    }
    for (const std::string& name : row.at("names").words()) {
      facts.toolkit = Toolkit::parse(name);
      if (!is_forgotten(facts.toolkit.str()) &&
          std::ranges::count(rows, facts.toolkit, &ToolkitFacts::toolkit) == 0)
        rows.push_back(facts);
    }
  }
  std::ranges::sort(rows, {}, &ToolkitFacts::toolkit);
  return rows;
}

// Takes the first word, or all the words of a GPU's name such as "RTX PRO 6000".
std::vector<GpuArch> take_archs(std::span<const std::string>& words) {
  constexpr std::size_t most_words_in_name = 4;
  for (std::size_t count = std::min(most_words_in_name, words.size()); count > 0; --count) {
    const std::string text = join(words.first(count), " ");
    const bool ptx = text.ends_with("+ptx");
    auto arch = find_gpu_by_name(ptx ? text.substr(0, text.rfind('+')) : text);
    if (!arch) continue;
    arch->ptx = ptx && arch->family == GpuArch::Family::nvidia;
    words = words.subspan(count);
    return {*arch};
  }
  const std::string& word = words.front();
  words = words.subspan(1);
  if (const Value* generation = toolkit_table().at("generations").find(word))
    return archs_in(*generation);
  if (word == "native" || word == "all" || word == "all-major") {
    throw Error::usage(format("gpu-arch cannot list {}", word),
                       word == "native"
                           ? "a wheel must not depend on the GPU that happens to be here"
                           : "that stands alone, for all that the toolkit compiles for",
                       "name each architecture or GPU; `kernelwheel doctor` shows this machine's");
  }
  if (const auto arch = GpuArch::try_parse(word)) return {*arch};
  throw Error::usage(format("\"{}\" is not a GPU architecture", word), {},
                     "write it like 8.0, 9.0a, sm_90a, 10.0+PTX, 90-real, H100, gfx90a or mp_31");
}

}  // namespace

bool ToolkitFacts::compiles_for(GpuArch arch) const {
  arch.ptx = false;
  return arch.belongs_to(toolkit.vendor) &&
         (archs.empty() || std::ranges::binary_search(archs, arch));
}

void ToolkitFacts::inherit_default_archs() {
  for (const ToolkitFacts& known : known_toolkits()) {
    if (known.toolkit.vendor == toolkit.vendor && known.toolkit < toolkit)
      default_archs = known.default_archs;
  }
  std::erase_if(default_archs, [&](const GpuArch& arch) { return !compiles_for(arch); });
}

const std::vector<ToolkitFacts>& known_toolkits() {
  static const std::vector<ToolkitFacts> rows = read_rows();
  return rows;
}

const ToolkitFacts* find_toolkit_facts(const Toolkit& toolkit) {
  const auto found = std::ranges::find(known_toolkits(), toolkit, &ToolkitFacts::toolkit);
  return found == known_toolkits().end() ? nullptr : &*found;
}

bool builds_for_torch(const Toolkit& toolkit, const Toolkit& built_with) {
  // A fork's torch gives the version of what it is forked from.
  if (toolkit.vendor.is_fork_of(built_with.vendor)) return true;
  if (!toolkit.vendor->torch_plugin.empty() && !built_with.vendor.is_gpu()) return true;
  return !toolkit.vendor.is_gpu() || toolkit.same_major(built_with);
}

std::vector<GpuArch> every_cuda_arch(const ToolkitFacts& facts, bool only_major) {
  const Toolkit& toolkit = facts.toolkit;
  if (facts.archs.empty() || !toolkit.vendor.is_cuda()) {
    throw Error::usage(format("gpu-arch cannot be all or all-major for {}", toolkit.title()),
                       "those are the architectures of a CUDA toolkit that is installed or in "
                       "kernelwheel's tables",
                       "name each architecture");
  }
  std::vector<GpuArch> archs = facts.archs;
  const GpuArch oldest = archs.front();
  std::erase_if(archs, [&](const GpuArch& arch) {
    return arch.suffix != 0 || (only_major && arch.minor() != 0 && arch != oldest);
  });
  std::ranges::find(archs, archs.back().major(), &GpuArch::major)->ptx = true;
  return archs;
}

std::vector<GpuArch> parse_gpu_archs(const std::vector<std::string>& items) {
  const std::vector<std::string> words = split_list(to_lower(join(items, " ")));
  const bool is_for_cmake = std::ranges::any_of(words, [](const std::string& word) {
    return word.ends_with("-real") || word.ends_with("-virtual");
  });
  // Each architecture, and whether any of its spellings asked for PTX.
  std::map<GpuArch, bool> wanted;
  for (std::span rest(words); !rest.empty();) {
    const bool is_bare_number =
        parse_number(rest[0].substr(0, rest[0].find_first_of("af"))) && !rest[0].ends_with("-real");
    for (GpuArch arch : take_archs(rest)) {
      const bool ptx = std::exchange(arch.ptx, false) || (is_for_cmake && is_bare_number);
      wanted[arch] |= ptx;
    }
  }
  std::vector<GpuArch> archs;
  for (const auto& [arch, ptx] : wanted) archs.emplace_back(arch).ptx = ptx;
  return archs;
}

}  // namespace kw
