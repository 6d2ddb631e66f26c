// --verify-cache: holds an object against what the real compiler makes of the file as written.
#pragma once

#include "compile/drivers/compilation.h"
#include "compile/sharing/python_sharing.h"

namespace kw::cc {

// Both are true unless verifying is on and finds a difference, which they then report.
bool verify_compiled(const CompileContext& context, const Products& products);
bool verify_stored(const CompileContext& context, PythonSharing& python, const Products& products);

}  // namespace kw::cc
