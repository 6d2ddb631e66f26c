// The CPUs that wheels are built for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kw {

enum class CpuArch { x86_64, aarch64 };

// Also takes "amd64", "x64" and "arm64".
std::optional<CpuArch> try_parse_cpu_arch(std::string_view text);
CpuArch parse_cpu_arch(std::string_view text);
std::string cpu_arch_name(CpuArch cpu);
// The folder below a CUDA toolkit's `targets` that has this CPU's libraries.
std::string cuda_target_name(CpuArch cpu);
std::uint16_t elf_machine(CpuArch cpu);
CpuArch own_cpu_arch();

}  // namespace kw
