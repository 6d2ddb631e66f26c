// The manylinux and musllinux policies of data/policies.toml, and which of them binaries meet.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "format/elf/elf.h"
#include "model/cpu_arch.h"
#include "model/python/version.h"

namespace kw {

enum class Libc { glibc, musl };

// A manylinux or musllinux tag. It need not be one that has a policy.
struct PlatformTag {
  Libc libc = Libc::glibc;
  Version libc_version;
  std::optional<CpuArch> cpu;

  // "manylinux_2_28_x86_64", "manylinux2014", "musllinux_1_2". Nothing for any other text.
  static std::optional<PlatformTag> try_parse(std::string_view text);
  std::string str() const;
  // Whether installers take it on a system with this glibc, or without one, with musl.
  bool installs_with(const std::optional<Version>& glibc) const;
};

// The CPU that ends any platform tag, such as "linux_aarch64".
std::optional<CpuArch> cpu_of_tag(std::string_view tag);
// Nothing for device code, and for CPUs that are not supported.
std::optional<CpuArch> cpu_of_elf(const ElfIdentity& identity);
// Nothing for a binary that uses no C library.
std::optional<Libc> libc_of_elf(const ElfFile& elf);
// That of the Pythons which import a module of this file name, if the name tells.
std::optional<Libc> libc_of_module_name(std::string_view name);
std::string_view libc_name(Libc libc);

// The loader, or a part of the C library itself.
bool is_c_library(const std::string& soname);

// What one binary takes from the system, as far as any policy cares.
struct PlatformNeeds {
  std::set<std::string> libraries;                        // only those that some policy allows
  std::set<std::string> versions;                         // such as GLIBC_2.34
  std::set<std::pair<std::string, std::string>> symbols;  // library, and one that a policy forbids
  std::set<std::string> features;                         // of the loader, such as DT_RELR

  static PlatformNeeds of(const ByteSource& file, const ElfFile& elf);
};

struct Policy {
  PlatformTag tag;
  std::string alias;  // such as manylinux2014_x86_64; empty for most
  std::set<std::string> libraries;
  std::map<std::string, Version> highest_versions;  // by family, such as GLIBCXX
  std::set<std::string> named_versions;
  std::set<std::string> features;
  std::set<std::pair<std::string, std::string>> forbidden_symbols;

  bool allows_library(const std::string& soname) const;
  bool allows_version(const std::string& version) const;
  // What in `needs` this does not allow, such as "GLIBC_2.34". Empty when the policy is met.
  std::vector<std::string> objections(const PlatformNeeds& needs) const;
};

// Oldest first; each allows all that the one before does.
const std::vector<Policy>& policies_for(Libc libc, CpuArch cpu);

// The newest policy that every system with this tag meets, or nullptr. The tag must name its CPU.
const Policy* policy_within(const PlatformTag& tag);

}  // namespace kw
