#include "check/copies.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "base/units.h"

namespace kw {

void check_copies(const Contents& contents, Findings& findings) {
  // A repair gives each copy its own run path, and only the build id then tells that they are one.
  std::multimap<std::string, const CheckedBinary*> originals;
  std::vector<std::pair<const CheckedBinary*, const CheckedBinary*>> copies;
  std::uint64_t wasted = 0;
  for (const CheckedBinary& binary : contents.binaries) {
    if (binary.is_program()) continue;
    const Bytes id = binary.elf.build_id();
    const std::string key = id.empty() ? binary.sha256.hex() : std::string(text_of(id));
    const auto [first, last] = originals.equal_range(key);
    const auto same = std::find_if(first, last, [&](const auto& known) {
      return is_same_build(known.second->elf, binary.elf);
    });
    if (same == last) {
      originals.emplace(key, &binary);
    } else {
      copies.emplace_back(&binary, same->second);
      wasted += binary.entry->size;
    }
  }
  for (const auto& [copy, original] : copies) {
    findings.push_back(
        make_finding("library-copies", copy->member,
                     format("it is a duplicate of {}; such copies take {} once installed",
                            original->member, format_size(wasted)))
            .caused_by("copies"));
  }
}

}  // namespace kw
