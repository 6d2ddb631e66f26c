// Asks an index, through uv, what it has of a torch. Nothing is installed.
#pragma once

#include "model/plan/matrix.h"

namespace kw {

// `index` is empty for the default one. Throws if it has no such torch for that CPU.
TorchOffer ask_for_torch(const Version& torch, CpuArch cpu, const std::string& index,
                         const Settings& settings, const Host& host);

}  // namespace kw
