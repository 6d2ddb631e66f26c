// Which platform tags a repaired wheel may carry.
#pragma once

#include <string>
#include <vector>

#include "repair/resolve.h"

namespace kw {

// Nothing for no platform, or "auto". Throws a usage error for one that has no policy.
std::optional<PlatformTag> parse_platform(const std::optional<std::string>& text);

// The policy whose libraries count as the system's: the one asked for, else the newest.
const Policy& system_policy(const std::optional<PlatformTag>& wanted, Libc libc, CpuArch cpu);

// "pkg/_C.so needs GLIBC_2.34", for each binary that `policy` does not allow.
std::vector<std::string> objections_to(const Policy& policy, const Resolution& resolution);

struct PlatformChoice {
  // The oldest policy that the binaries meet; nullptr if there is none.
  const Policy* oldest = nullptr;
  // Why it is not the one before.
  std::vector<std::string> limits;
};

PlatformChoice choose_platform(const Resolution& resolution, const Policy& system);

// The repaired wheel's tags, sorted: `asked`, `oldest`, their aliases, and those of `old_tags` that
// are true.
std::vector<std::string> platform_tags(const std::vector<std::string>& old_tags,
                                       const Resolution& resolution, const Policy& oldest,
                                       const Policy& asked, bool only_asked);

}  // namespace kw
