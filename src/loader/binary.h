// One binary of a wheel, and what the loader asks of it before any other file comes into play.
#pragma once

#include <string>
#include <vector>

#include "base/sha256.h"
#include "format/deflate/deflate_index.h"
#include "format/device/device_code.h"
#include "format/elf/elf_tls.h"
#include "format/zip/zip_reader.h"
#include "model/python/policy.h"

namespace kw {

// Each unit compiled with -rdc calls a function of this prefix, which the device link defines.
inline constexpr std::string_view device_link_symbol = "__cudaRegisterLinkedBinary";

// A symbol that a binary cannot load without.
struct Import {
  std::string name;
  std::string version;
  // Where the version is needed from.
  std::string library;
};

// A shared library or a program.
struct CheckedBinary {
  const ZipEntry* entry = nullptr;
  std::string member;
  // As install_path() gives it.
  std::string path;
  ElfFile elf;
  PlatformNeeds needs;
  std::vector<Import> imports;
  // The names of the Python modules that it can initialise.
  std::vector<std::string> modules;
  DeviceCode code;
  // Whether it exports what a device link defines.
  bool has_device_link = false;
  bool exports_cxx_runtime = false;
  StaticTlsUse static_tls;
  Digest sha256;
  DeflateIndex index;

  bool is_program() const;
  // "_C" for "pkg/_C.abi3.so".
  std::string stem() const;
  // Whether `import` can load it.
  bool is_module() const;
};

// Whether its segments can be mapped with pages of that size.
bool maps_with(const ElfFile& elf, std::uint64_t page);
// Empty if the loader can map the file.
std::string layout_fault(const CheckedBinary& binary);
bool wants_executable_stack(const ElfFile& elf);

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

}  // namespace kw
