#include "check/static_tls.h"

#include <algorithm>

#include "base/text.h"
#include "format/zip/zip_member.h"
#include "loader/symbols.h"

namespace kw {
namespace {

using Binaries = std::vector<const CheckedBinary*>;

constexpr std::uint64_t usual_reserve = fixed_tls_reserve + optional_tls_reserve;

// Those whose segment must be static, for their own sake or another's.
Binaries static_tls_owners(const Contents& contents, const Load& load) {
  SymbolNames imported;
  for (const CheckedBinary* binary : load.binaries)
    imported.insert(binary->static_tls.imported.begin(), binary->static_tls.imported.end());
  Binaries owners = load.binaries;
  std::erase_if(owners, [&](const CheckedBinary* binary) {
    if (binary->elf.find_segment(PT_TLS) == nullptr) return true;
    if (binary->static_tls.own || imported.empty()) return !binary->static_tls.own;
    const MemberSource source(contents.wheel->zip(), *binary->entry, binary->index);
    return read_exports(source, binary->elf, imported).empty();
  });
  return owners;
}

std::uint64_t total_of(const Binaries& owners) {
  std::uint64_t used = 0;
  for (const CheckedBinary* owner : owners) used = static_tls_after(used, owner->elf);
  return used;
}

const CheckedBinary& largest_of(const Binaries& owners) {
  return *std::ranges::max(
      owners, {}, [](const CheckedBinary* owner) { return static_tls_after(0, owner->elf); });
}

}  // namespace

void check_static_tls(const Contents& contents, const std::vector<Load>& loads,
                      Findings& findings) {
  const bool is_musl = contains(contents.wheel->name().platform_tags.front(), "musllinux");
  // Rounding the block up can leave a little more.
  const std::uint64_t most = is_musl ? 0 : usual_reserve + static_tls_alignment - 1;
  Binaries of_modules;
  for (const Load& load : loads) {
    const CheckedBinary& root = *load.binaries.front();
    if (root.is_program()) continue;
    const Binaries owners = static_tls_owners(contents, load);
    if (total_of(owners) > most) {
      const CheckedBinary& largest = largest_of(owners);
      findings.push_back(
          make_finding("static-tls-too-large", largest.member,
                       format("{}{}, where {}", describe_static_tls(largest.elf),
                              owners.size() > 1 ? ", beside other libraries'" : "",
                              is_musl ? "musl keeps no room for it"
                                      : format("glibc keeps about {} for all", usual_reserve)))
              .caused_by(largest.member));
    } else if (root.is_module() || total_of(owners) > usual_reserve) {
      std::ranges::copy_if(owners, std::back_inserter(of_modules), [&](const auto* owner) {
        return std::ranges::count(of_modules, owner) == 0;
      });
    }
  }
  if (const std::uint64_t total = total_of(of_modules); total > usual_reserve) {
    findings.push_back(make_finding(
        "static-tls-too-large", largest_of(of_modules).member,
        format(
            "the wheel's libraries need {} bytes of static TLS in all, and glibc keeps about {}, "
            "so the last to load may fail",
            total, usual_reserve),
        Severity::warning));
  }
}

}  // namespace kw
