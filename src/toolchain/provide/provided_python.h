// A CPython of conda-forge. One for another CPU runs under qemu, behind a script of its own name,
// so that uv, the backend and torch all see the system that the wheel is for.
#pragma once

#include "model/python/policy.h"
#include "toolchain/provide/toolchain_store.h"
#include "toolchain/python/interpreter.h"

namespace kw {

struct ProvidedPython {
  Interpreter interpreter;
  std::vector<Provided> parts;
  // Runs a program of the other CPU, given as its arguments. Empty for this machine's CPU.
  fs::path emulator;
};

ProvidedPython provide_python(const ToolchainStore& store, const PythonVersion& version);
// Emulated on the glibc of `platform`.
ProvidedPython provide_emulated_python(const ToolchainStore& store, const PythonVersion& version,
                                       const PlatformTag& platform);

}  // namespace kw
