// The GPU code found in a library, in terms that NVIDIA's and AMD's containers share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kw {

enum class DeviceFormat { fatbin, offload_bundle };

// One translation unit, compiled for one target.
struct DeviceImage {
  enum class Kind { cubin, ptx, lto, code_object, spirv, other };

  Kind kind = Kind::other;
  // As the compiler spells it: "sm_90a", "compute_80", "gfx90a:xnack-".
  std::string target;
  // NVIDIA: 90 and 'a' for sm_90a. The suffix is 'a', 'f' or 0.
  unsigned capability = 0;
  char suffix = 0;
  // AMD: "gfx90a" and {"xnack-"}.
  std::string processor;
  std::vector<std::string> features;

  // Major * 100 + minor, or 0 where the image does not say.
  unsigned ptx_version = 0;
  unsigned cuda_release = 0;
  // The release is that one or a later one.
  bool release_is_least = false;

  // What it takes up in the library.
  std::uint64_t size = 0;
  bool compressed = false;
  bool zstd = false;
  // False only where the whole image was seen to hold none.
  bool has_kernels = true;
  bool damaged = false;
};

// One translation unit: the images among which the driver chooses.
struct DeviceUnit {
  DeviceFormat format = DeviceFormat::fatbin;
  // Where it starts in the library.
  std::uint64_t offset = 0;
  std::vector<DeviceImage> images;
  // Where the images tell: the source file's name, and a kernel's mangled name.
  std::string source;
  std::string kernel;
};

// A section of device code that could not be read.
struct UnreadDeviceCode {
  enum class Kind { fatbin, offload_bundle, other };

  Kind kind = Kind::other;
  std::string section;
  std::string reason;
  // Broken, as opposed to sound but in a form that is not known here.
  bool damaged = false;
};

struct DeviceCode {
  std::vector<DeviceUnit> units;
  // The inputs of a device link (-rdc), which the driver links again if no linked cubin fits.
  std::vector<DeviceUnit> relocatable;
  std::vector<UnreadDeviceCode> unread;

  bool empty() const { return units.empty() && relocatable.empty() && unread.empty(); }
};

}  // namespace kw
