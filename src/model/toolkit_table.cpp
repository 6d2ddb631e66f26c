#include "model/toolkit_table.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "model/document.h"

namespace kw {
namespace {

const Value& table() {
  static const Value table = embedded_table("data/toolkits.toml");
  return table;
}

std::vector<ToolkitFacts> read_rows() {
  std::vector<ToolkitFacts> rows;
  for (const Value& row : table().at("toolkit").items) {
    ToolkitFacts facts;
    if (const Value* archs = row.find("archs")) facts.archs = parse_gpu_archs(archs->words());
    if (const Value* archs = row.find("default"))
      facts.default_archs = parse_gpu_archs(archs->words());
    for (const char* family : {"gcc", "clang"}) {
      if (const Value* newest = row.find(family)) {
        facts.newest_host_compiler[family] =
            static_cast<unsigned>(parse_number(newest->string()).value());
      }
    }
    for (const std::string& name : row.at("names").words()) {
      facts.toolkit = Toolkit::parse(name);
      rows.push_back(facts);
    }
  }
  return rows;
}

}  // namespace

bool ToolkitFacts::compiles_for(GpuArch arch) const {
  arch.ptx = false;
  return arch.belongs_to(toolkit.vendor) &&
         (archs.empty() || std::ranges::binary_search(archs, arch));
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
  // Hygon's torch gives the version of the HIP that DTK is forked from. Moore Threads' is a CPU
  // build, with torch_musa beside it.
  if (toolkit.vendor == Vendor::dtk && built_with.vendor == Vendor::rocm) return true;
  if (toolkit.vendor == Vendor::musa && built_with.vendor == Vendor::cpu) return true;
  return toolkit.vendor == Vendor::cpu || toolkit.same_major(built_with);
}

std::vector<GpuArch> parse_gpu_archs(const std::vector<std::string>& words) {
  // Each architecture, and whether any of its spellings asked for PTX.
  std::map<GpuArch, bool> wanted;
  for (const std::string& word : words) {
    const Value* generation = table().at("generations").find(to_lower(word));
    for (const std::string& text :
         generation != nullptr ? generation->words() : std::vector{word}) {
      GpuArch arch = GpuArch::parse(text);
      const bool ptx = std::exchange(arch.ptx, false);
      wanted[arch] |= ptx;
    }
  }
  std::vector<GpuArch> archs;
  for (const auto& [arch, ptx] : wanted) archs.emplace_back(arch).ptx = ptx;
  return archs;
}

}  // namespace kw
