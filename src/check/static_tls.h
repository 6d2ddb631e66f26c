// Whether initial-exec thread-local data fits what the loader keeps for libraries that come late.
#pragma once

#include "check/contents.h"
#include "check/link_graph.h"

namespace kw {

// glibc's default: 1,152 bytes, and 512 that the tunable glibc.rtld.optional_static_tls can change.
inline constexpr std::uint64_t fixed_tls_reserve = 1152;
inline constexpr std::uint64_t optional_tls_reserve = 512;
// Of the whole block. No segment in it can ask for more.
inline constexpr std::uint64_t static_tls_alignment = 64;

// How far the block is filled once the file's segment follows `used` bytes. Beyond any reserve if
// its alignment cannot be had.
std::uint64_t static_tls_after(std::uint64_t used, const ElfFile& elf);

// "it has 8192 bytes of thread-local data that must lie in the static TLS block".
std::string describe_static_tls(const ElfFile& elf);

// From the wheel alone, as if nothing else in the process took any.
void check_static_tls(const Contents& contents, const std::vector<Load>& loads, Findings& findings);

}  // namespace kw
