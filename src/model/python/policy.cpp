#include "model/python/policy.h"

#include <algorithm>

#include "base/text.h"
#include "format/elf/elf_symbols.h"
#include "model/document.h"

namespace kw {
namespace {

constexpr CpuArch known_cpus[] = {CpuArch::x86_64, CpuArch::aarch64};

// "GLIBC_2.34" is family GLIBC and number 2.34. "GLIBC_PRIVATE" has no number.
std::pair<std::string, std::optional<Version>> split_version(const std::string& version) {
  const std::size_t underscore = version.find('_');
  return {version.substr(0, underscore), Version::try_parse(version.substr(underscore + 1))};
}

std::optional<PlatformTag> parse_numbered_tag(std::string_view text) {
  const std::vector<std::string> parts = split(text, '_');
  if (parts.size() != 3 || (parts[0] != "manylinux" && parts[0] != "musllinux")) return {};
  if (!parse_number(parts[1]) || !parse_number(parts[2])) return {};
  return PlatformTag{.libc = parts[0] == "manylinux" ? Libc::glibc : Libc::musl,
                     .libc_version = Version::parse(parts[1] + "." + parts[2])};
}

void add_row(Policy& policy, const Value& row, const std::string& cpu) {
  const auto list = [&](std::string_view key) {
    const Value* value = row.find(key);
    return value != nullptr ? value->strings() : std::vector<std::string>();
  };
  const Value* alias = row.find("alias");
  policy.alias = alias != nullptr ? alias->string() + "_" + cpu : "";
  for (const std::string& library : list("libraries")) policy.libraries.insert(library);
  for (const std::string& feature : list("features")) policy.features.insert(feature);
  for (const std::string& version : list(cpu)) {
    if (const auto [family, number] = split_version(version); number) {
      policy.highest_versions[family] = *number;
    } else {
      policy.named_versions.insert(version);
    }
  }
  if (const Value* forbidden = row.find("forbidden")) {
    for (const Value& library : forbidden->table()) {
      for (const auto& symbol : library.strings()) {
        policy.forbidden_symbols.emplace(library.key, symbol);
      }
    }
  }
  for (const std::string& symbol : list("allowed")) {
    std::erase_if(policy.forbidden_symbols,
                  [&](const auto& item) { return item.second == symbol; });
  }
}

struct PolicyTable {
  std::map<std::pair<Libc, CpuArch>, std::vector<Policy>> policies;
  std::map<std::string, std::string, std::less<>> names_by_alias;
  std::vector<std::string> c_library;
  // Over all policies.
  std::set<std::string> libraries;
  std::set<std::string> version_families;
  std::multimap<std::string, std::string, std::less<>> libraries_by_forbidden_symbol;

  PolicyTable() {
    const Value document = embedded_table("data/policies.toml");
    c_library = document.at("c-library").strings();
    std::map<std::pair<Libc, CpuArch>, Policy> latest;
    std::set<std::pair<std::string, std::string>> forbidden;
    for (const Value& row : document.at("policy").items) {
      const std::string& name = row.at("name").string();
      if (const Value* alias = row.find("alias")) names_by_alias[alias->string()] = name;
      PlatformTag tag = parse_numbered_tag(name).value();
      for (const CpuArch cpu : known_cpus) {
        Policy& policy = latest[{tag.libc, cpu}];
        tag.cpu = cpu;
        policy.tag = tag;
        add_row(policy, row, cpu_arch_name(cpu));
        if (row.find(cpu_arch_name(cpu)) != nullptr) policies[{tag.libc, cpu}].push_back(policy);
        forbidden.insert(policy.forbidden_symbols.begin(), policy.forbidden_symbols.end());
      }
    }
    for (const auto& [platform, policy] : latest) {
      libraries.insert(policy.libraries.begin(), policy.libraries.end());
      for (const auto& [family, highest] : policy.highest_versions) version_families.insert(family);
    }
    for (const auto& [library, symbol] : forbidden) {
      libraries_by_forbidden_symbol.emplace(symbol, library);
    }
  }
};

const PolicyTable& policy_table() {
  static const PolicyTable parsed;
  return parsed;
}

}  // namespace

std::optional<PlatformTag> PlatformTag::try_parse(std::string_view text) {
  const std::optional<CpuArch> cpu = cpu_of_tag(text);
  if (cpu) text.remove_suffix(cpu_arch_name(*cpu).size() + 1);
  const auto named = policy_table().names_by_alias.find(text);
  auto tag =
      parse_numbered_tag(named != policy_table().names_by_alias.end() ? named->second : text);
  if (tag) tag->cpu = cpu;
  return tag;
}

std::string PlatformTag::str() const {
  return format("{}_{}_{}{}", libc == Libc::glibc ? "manylinux" : "musllinux", libc_version.part(0),
                libc_version.part(1), cpu ? "_" + cpu_arch_name(*cpu) : "");
}

bool PlatformTag::installs_with(const std::optional<Version>& glibc) const {
  return libc == Libc::glibc ? glibc && libc_version <= *glibc : !glibc;
}

std::optional<CpuArch> cpu_of_tag(std::string_view tag) {
  for (const CpuArch cpu : known_cpus) {
    if (tag.ends_with("_" + cpu_arch_name(cpu))) return cpu;
  }
  return std::nullopt;
}

std::optional<CpuArch> cpu_of_elf(const ElfIdentity& identity) {
  if (!identity.is_64_bit_little_endian) return std::nullopt;
  if (identity.machine == EM_X86_64) return CpuArch::x86_64;
  if (identity.machine == EM_AARCH64) return CpuArch::aarch64;
  return std::nullopt;
}

std::optional<Libc> libc_of_elf(const ElfFile& elf) {
  if (elf.interpreter) return contains(*elf.interpreter, "ld-musl-") ? Libc::musl : Libc::glibc;
  for (const std::string& name : elf.needed) {
    if (is_c_library(name)) {
      return name == "libc.so" || contains(name, "musl") ? Libc::musl : Libc::glibc;
    }
  }
  return std::nullopt;
}

std::optional<Libc> libc_of_module_name(std::string_view name) {
  if (name.ends_with("-linux-musl.so")) return Libc::musl;
  // Up to 3.10, CPython on musl also called itself gnu.
  const std::string file(name);
  const bool is_old = matches_any({"*.cpython-3?-*", "*.cpython-3?m-*", "*.cpython-310-*"}, file);
  if (!is_old && matches_glob("*.cpython-*-linux-gnu.so", file)) return Libc::glibc;
  return std::nullopt;
}

std::string_view libc_name(Libc libc) {
  return libc == Libc::musl ? "musl" : "glibc";
}

bool is_c_library(const std::string& soname) {
  return matches_any(policy_table().c_library, soname);
}

PlatformNeeds PlatformNeeds::of(const ByteSource& file, const ElfFile& elf) {
  PlatformNeeds needs;
  for (const std::string& name : elf.needed) {
    if (policy_table().libraries.contains(name)) needs.libraries.insert(name);
  }
  for (const ElfVersionNeed& need : elf.version_needs) {
    const auto [family, number] = split_version(need.version);
    // glibc's own libraries, which wheels do bundle, share private versions with its loader.
    if (need.library.starts_with("ld-linux") && !number) continue;
    if (policy_table().version_families.contains(family)) needs.versions.insert(need.version);
  }
  // Not every linker adds the version need that would say so. A static program relocates itself.
  if (elf.dynamic_value(DT_RELR) && !needs.versions.contains("GLIBC_ABI_DT_RELR") &&
      (elf.interpreter || (elf.dynamic_value(DT_FLAGS_1).value_or(0) & DF_1_PIE) == 0)) {
    needs.features.insert("DT_RELR");
  }
  if (elf.has_android_relocations()) needs.features.insert("Android's packed relocations");
  for_each_dynamic_symbol(file, elf, [&](const ElfSymbol& symbol) {
    if (symbol.defined || symbol.binding == STB_WEAK) return;
    const auto [first, last] =
        policy_table().libraries_by_forbidden_symbol.equal_range(symbol.name);
    for (auto known = first; known != last; ++known) {
      if (std::ranges::count(elf.needed, known->second) != 0) {
        needs.symbols.emplace(known->second, known->first);
      }
    }
  });
  return needs;
}

bool Policy::allows_library(const std::string& soname) const {
  return libraries.contains(soname) || is_c_library(soname);
}

bool Policy::allows_version(const std::string& version) const {
  const auto [family, number] = split_version(version);
  // musl has no versions, and says nothing about those of the libraries that a wheel brings.
  if (tag.libc == Libc::musl || !policy_table().version_families.contains(family)) return true;
  if (!number) return named_versions.contains(version);
  const auto highest = highest_versions.find(family);
  return highest != highest_versions.end() && *number <= highest->second;
}

std::vector<std::string> Policy::objections(const PlatformNeeds& needs) const {
  std::vector<std::string> found;
  for (const std::string& version : needs.versions) {
    if (!allows_version(version)) found.push_back(version);
  }
  for (const std::string& library : needs.libraries) {
    if (!allows_library(library)) found.push_back(library);
  }
  for (const std::string& feature : needs.features) {
    if (!features.contains(feature)) found.push_back(feature);
  }
  for (const auto& item : needs.symbols) {
    if (forbidden_symbols.contains(item)) found.push_back(item.second + " from " + item.first);
  }
  return found;
}

const std::vector<Policy>& policies_for(Libc libc, CpuArch cpu) {
  return policy_table().policies.at({libc, cpu});
}

const Policy* policy_within(const PlatformTag& tag) {
  const Policy* newest = nullptr;
  for (const Policy& policy : policies_for(tag.libc, tag.cpu.value())) {
    if (policy.tag.libc_version <= tag.libc_version) newest = &policy;
  }
  return newest;
}

}  // namespace kw
