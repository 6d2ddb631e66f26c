#include "check/platform_claims.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "check/link_graph.h"
#include "format/wheel/install_path.h"

namespace kw {
namespace {

using Names = std::vector<std::string>;

// GNU_PROPERTY_X86_FEATURE_2_NEEDED, and its bits for the registers of AVX-512 and AMX.
constexpr std::uint32_t features_needed = 0xc0008001;
constexpr std::uint32_t zmm_bit = 1U << 6;
constexpr std::uint32_t tmm_bit = 1U << 10;

std::string cpu_name(const ElfIdentity& elf) {
  const auto cpu = cpu_of_elf(elf);
  return cpu ? cpu_arch_name(*cpu) : format("another CPU (ELF machine {})", elf.machine);
}

void check_cpu(const Contents& contents, const std::string& tag, Findings& findings) {
  const auto cpu = cpu_of_tag(tag);
  const bool is_linux = contains(tag, "linux");
  std::vector<const Member*> strangers;
  bool some_fit = false;
  for (const Member& member : contents.members) {
    if (!member.elf || member.is_device_code || !member.elf->is_loadable()) continue;
    // Of Linux on a CPU that is not known here, only a known one is surely wrong.
    const bool fits = is_linux && cpu_of_elf(*member.elf) == cpu;
    some_fit |= fits;
    if (!fits) strangers.push_back(&member);
  }
  for (const Member* member : strangers) {
    const std::string& name = member->entry->name;
    const auto binary = std::ranges::find(contents.binaries, name, &CheckedBinary::member);
    const bool is_module = binary != contents.binaries.end() && binary->is_module();
    // Wheels do carry programs and libraries for several CPUs, and choose when they run.
    const bool has_alternative = is_linux ? some_fit : !contains(name, ".so");
    findings.push_back(
        make_finding("cpu-tag-wrong", name,
                     format("it is a Linux binary for {}, but the wheel is tagged {}",
                            cpu_name(*member->elf), tag),
                     is_module || !has_alternative ? Severity::error : Severity::warning));
  }
  if (tag != "any" && !cpu) {
    findings.push_back(
        make_finding("platform-unchecked", "", format("binaries for {} are not checked", tag)));
  }
}

// Leaves out what the binary takes from libraries that the wheel brings itself.
PlatformNeeds needs_from_system(const Contents& contents, const CheckedBinary& binary) {
  PlatformNeeds needs = binary.needs;
  std::erase_if(needs.libraries, [&](const auto& name) { return find_by_name(contents, name); });
  std::erase_if(needs.symbols,
                [&](const auto& item) { return find_by_name(contents, item.first); });
  std::erase_if(needs.versions, [&](const std::string& version) {
    return std::ranges::all_of(binary.elf.version_needs, [&](const ElfVersionNeed& need) {
      return need.version != version || find_by_name(contents, need.library) != nullptr;
    });
  });
  return needs;
}

auto oldest_policy_met(const PlatformTag& tag, const PlatformNeeds& needs) {
  return std::ranges::find_if(policies_for(tag.libc, *tag.cpu), [&](const Policy& policy) {
    return policy.objections(needs).empty();
  });
}

// Python imports only the name that ends in its own CPU and C library.
bool is_named_for(const CheckedBinary& binary, const PlatformTag& tag) {
  const std::string name = file_name_of(binary.member);
  return libc_of_module_name(name).value_or(tag.libc) == tag.libc &&
         (!matches_glob("*.cpython-*-linux-*.so", name) ||
          contains(name, format("-{}-linux-", cpu_arch_name(*tag.cpu))));
}

void check_module_name(const Contents& contents, const CheckedBinary& binary,
                       const PlatformTag& tag, Findings& findings) {
  if (is_named_for(binary, tag)) return;
  const bool has_counterpart =
      std::ranges::any_of(contents.binaries, [&](const CheckedBinary& other) {
        return folder_of(other.path) == folder_of(binary.path) && other.stem() == binary.stem() &&
               is_named_for(other, tag);
      });
  findings.push_back(make_finding(
      "platform-tag-wrong", binary.member,
      format("it is named for another CPU or C library, so no Python on {} imports it", tag),
      binary.is_module() && !has_counterpart ? Severity::error : Severity::warning));
}

Names objections_to(const PlatformNeeds& needs, const PlatformTag& tag, const Policy& policy) {
  Names objections = policy.objections(needs);
  // A tag between two policies still promises its own glibc.
  std::erase_if(objections, [&](std::string_view text) {
    const auto version = consume(text, "GLIBC_") ? Version::try_parse(text) : std::nullopt;
    return version && *version <= tag.libc_version;
  });
  return objections;
}

void check_policy(const Contents& contents, const PlatformTag& tag, Findings& findings) {
  const Policy* policy = policy_within(tag);
  if (policy == nullptr) {
    findings.push_back(
        make_finding("platform-tag-wrong", "", format("no system is as old as {}", tag)));
    return;
  }
  std::map<Severity, std::vector<const CheckedBinary*>> too_new;
  for (const CheckedBinary& binary : contents.binaries) {
    if (cpu_of_elf({ET_DYN, binary.elf.header.e_machine, true}) != tag.cpu) continue;
    if (libc_of_elf(binary.elf).value_or(tag.libc) != tag.libc) {
      findings.push_back(make_finding("platform-tag-wrong", binary.member,
                                      format("it links another C library than {} has", tag)));
      continue;
    }
    check_module_name(contents, binary, tag, findings);
    const auto meets = [&](const CheckedBinary* one) {
      return objections_to(needs_from_system(contents, *one), tag, *policy).empty();
    };
    if (meets(&binary)) continue;
    const bool has_alternative = std::ranges::any_of(contents.alternatives_to(binary), meets);
    too_new[has_alternative ? Severity::warning : Severity::error].push_back(&binary);
  }
  for (auto& [severity, binaries] : too_new) {
    const auto oldest = [&](const CheckedBinary* binary) {
      return oldest_policy_met(tag, needs_from_system(contents, *binary));
    };
    // Merged findings keep the first one's words, and those should name a tag that all meet.
    const auto newest = std::ranges::max_element(binaries, {}, oldest);
    std::rotate(binaries.begin(), newest, newest + 1);
    for (const CheckedBinary* binary : binaries) {
      const auto met = oldest(binary);
      const Names objections = objections_to(needs_from_system(contents, *binary), tag, *policy);
      findings.push_back(
          make_finding(
              "platform-tag-wrong", binary->member,
              format("it needs {}, which {} does not promise; it meets {}",
                     name_some(objections, 4), tag,
                     met == policies_for(tag.libc, *tag.cpu).end() ? "no policy" : met->tag.str()),
              severity)
              .caused_by(tag.str()));
    }
  }
}

void check_cpu_features(const CheckedBinary& binary, Findings& findings) {
  constexpr std::string_view level_adds[] = {"", "", "SSE4.2", "AVX2", "AVX-512"};
  Names needed;
  if (const int level = binary.elf.x86_64_level(); level > 1) {
    needed.push_back(format("x86-64-v{} ({})", level, level_adds[level]));
  }
  const std::uint32_t features = binary.elf.x86_64_property(features_needed);
  if ((features & zmm_bit) != 0) needed.emplace_back("AVX-512");
  if ((features & tmm_bit) != 0) needed.emplace_back("AMX");
  if (needed.empty()) return;
  findings.push_back(make_finding("cpu-features-needed", binary.member,
                                  "it declares that it needs " + join(needed, " and ")));
}

}  // namespace

void check_platform_claims(const Contents& contents, Findings& findings) {
  // Each tag is a promise by itself, and for one CPU and C library the oldest says the most.
  std::map<std::optional<CpuArch>, std::string> by_cpu;
  std::map<std::pair<Libc, CpuArch>, PlatformTag> oldest;
  for (const std::string& text : contents.wheel->name().platform_tags) {
    by_cpu.emplace(cpu_of_tag(text), text);
    const auto tag = PlatformTag::try_parse(text);
    if (!tag || !tag->cpu) continue;
    PlatformTag& known = oldest.emplace(std::pair(tag->libc, *tag->cpu), *tag).first->second;
    if (tag->libc_version < known.libc_version) known = *tag;
  }
  for (const auto& [cpu, text] : by_cpu) check_cpu(contents, text, findings);
  for (const auto& [platform, tag] : oldest) check_policy(contents, tag, findings);
  for (const CheckedBinary& binary : contents.binaries) check_cpu_features(binary, findings);
}

bool is_system_library(const std::string& soname) {
  return policies_for(Libc::glibc, CpuArch::x86_64).back().allows_library(soname);
}

}  // namespace kw
