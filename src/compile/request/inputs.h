// Works out, after a compile, everything that its result depends on: the files that it read, and
// the places where it looked for one in vain, since a header that appears there would be taken.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compile/cache/file_digests.h"
#include "compile/cache/manifest.h"
#include "compile/drivers/host_probe.h"
#include "compile/request/request.h"

namespace kw::cc {

// What is known of a compile that has run. Paths are this cell's own.
struct Footprint {
  // As the preprocessor listed them, the source first.
  std::vector<std::string> read;
  // Headers that only nvcc's generated code includes.
  std::vector<std::string> read_by_stubs;
  // Through .include and .incbin. Nothing if the assembler does not tell.
  std::optional<std::vector<std::string>> read_by_assembler;
  // The host compiler's command line, and what it said of itself; nvcc adds its own tools.
  Invocation host;
  HostProbe probe;
  // The CUDA toolkit, if nvcc ran.
  fs::path toolkit;
};

// Throws, with the reason, if the result must not be stored. `started` precedes the compile.
Derivation derive_inputs(const Request& request, const Footprint& footprint,
                         const FileClock& started, FileDigests& digests);

// The files of `footprint.read`, without digests: enough for a dependency file.
std::vector<Input> listed_inputs(const Request& request, const Footprint& footprint);

}  // namespace kw::cc
