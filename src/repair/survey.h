// Reads a wheel once: verifies every member, and finds its binaries and the platform they are for.
#pragma once

#include <string>
#include <vector>

#include "format/wheel/wheel.h"
#include "format/zip/zip_scan.h"
#include "model/python/policy.h"

namespace kw {

// An executable or library of the repaired wheel: a member, or a file that is to be bundled.
struct Binary {
  std::string member;
  std::string path;  // once installed; see install_path.h
  ElfFile elf;
  PlatformNeeds needs;

  // For a member, its place among the archive's entries.
  std::optional<std::size_t> entry;
  // For a file, where the loader would open it, which is what its $ORIGIN means; and its real path.
  fs::path found_at;
  fs::path file;
  // A file that is opened by its name, and so cannot get a hash in it.
  bool keeps_name = false;
};

struct Survey {
  std::vector<MemberScan> scans;  // one for each of the archive's entries
  std::vector<Binary> binaries;   // only those for this CPU and C library
  CpuArch cpu = CpuArch::x86_64;
  Libc libc = Libc::glibc;
  std::vector<std::string> warnings;
};

// Throws if the wheel is damaged, or is not for the `wanted` platform.
Survey survey_wheel(const Wheel& wheel, const std::optional<PlatformTag>& wanted, unsigned threads);

// For a change that touches no binary. Reads the smallest members only, up to a fixed budget;
// the others' scans are empty.
std::vector<MemberScan> scan_small_members(const ZipReader& zip, unsigned threads);

}  // namespace kw
