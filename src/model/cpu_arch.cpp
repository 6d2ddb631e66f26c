#include "model/cpu_arch.h"

#include <elf.h>

#include "base/error.h"
#include "base/program.h"
#include "base/text.h"

namespace kw {

std::optional<CpuArch> try_parse_cpu_arch(std::string_view text) {
  const std::string name = to_lower(trim(text));
  if (name == "x86_64" || name == "x86-64" || name == "amd64" || name == "x64")
    return CpuArch::x86_64;
  if (name == "aarch64" || name == "arm64") return CpuArch::aarch64;
  return std::nullopt;
}

CpuArch parse_cpu_arch(std::string_view text) {
  if (const auto cpu = try_parse_cpu_arch(text)) return *cpu;
  throw Error::usage(format("\"{}\" is not a CPU that kernelwheel knows", text), {},
                     "use x86_64 or aarch64");
}

std::string cpu_arch_name(CpuArch cpu) {
  return cpu == CpuArch::x86_64 ? "x86_64" : "aarch64";
}

std::string cuda_target_name(CpuArch cpu) {
  return cpu == CpuArch::x86_64 ? "x86_64-linux" : "sbsa-linux";
}

std::uint16_t elf_machine(CpuArch cpu) {
  return cpu == CpuArch::x86_64 ? EM_X86_64 : EM_AARCH64;
}

CpuArch own_cpu_arch() {
  if (const auto cpu = container_cpu()) return parse_cpu_arch(*cpu);
#ifdef __aarch64__
  return CpuArch::aarch64;
#else
  return CpuArch::x86_64;
#endif
}

}  // namespace kw
