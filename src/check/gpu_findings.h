// The findings about one library's device code.
#pragma once

#include "check/check.h"
#include "check/contents.h"

namespace kw {

// Reports what could not be read, and returns whether there is any.
bool check_readable(const CheckedBinary& binary, Findings& findings);

// Holds the library against the GPUs asked for, or without any, against its own.
void check_library_gpus(const CheckedBinary& binary, const CheckRequest& request,
                        Findings& findings);

// The GPUs whose very architecture the code was compiled for.
std::vector<Gpu> own_gpus(const DeviceCode& code);
// The targets that hold kernels in any library.
std::vector<std::string> wheel_targets(const Contents& contents);

// The globs that declare short libraries and units.
void check_declarations(const Contents& contents, const CheckSettings& settings,
                        Findings& findings);

}  // namespace kw
