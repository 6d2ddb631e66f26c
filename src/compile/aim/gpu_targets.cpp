#include "compile/aim/gpu_targets.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "compile/words.h"
#include "model/gpu/gpu_arch.h"

namespace kw::cc {
namespace {

// `code` is sm_90, compute_90 or lto_90.
void add_nvcc_target(const std::string& from, const std::string& code, GpuTargets& found) {
  const std::vector<std::string> parts = split(code, '_');
  const auto arch = GpuArch::try_parse("sm_" + parts.back());
  const auto source = GpuArch::try_parse(from);
  if (!arch || !source || !from.starts_with("compute_") || !is_one_of(parts[0], "sm compute lto")) {
    found.can_change = false;
    return;
  }
  using enum DeviceImage::Kind;
  found.targets.push_back({format("-gencode=arch={},code={}", from, code),
                           {.kind = parts[0] == "sm"    ? cubin
                                    : parts[0] == "lto" ? lto
                                                        : ptx,
                            .target = code,
                            .capability = arch->number,
                            .suffix = arch->suffix != 0 ? arch->suffix : source->suffix},
                           format("-gencode=arch={0},code={0}", from)});
}

std::vector<std::string> nvcc_list(std::string_view text) {
  return split_any(text, ",[]\"'\\ ");
}

// arch=compute_90,code=[sm_90,compute_90], in either order.
void add_gencode(const std::string& value, GpuTargets& found) {
  std::string from;
  std::vector<std::string> codes;
  for (const std::string& item : nvcc_list(value)) {
    if (std::string_view rest = item; consume(rest, "arch=")) {
      from = rest;
    } else if (consume(rest, "code="); !rest.empty()) {
      codes.emplace_back(rest);
    }
  }
  found.can_change &= !codes.empty();
  for (const std::string& code : codes) add_nvcc_target(from, code, found);
}

void add_arch(const std::string& arch, std::vector<std::string> codes, GpuTargets& found) {
  found.takes_any = is_one_of(arch, "all all-major native");
  if (found.takes_any) return;
  const std::string from = "compute_" + split(arch, '_').back();
  if (codes.empty() && arch != from) codes = {arch, from};
  if (codes.empty()) codes = {from};
  for (const std::string& code : codes) add_nvcc_target(from, code, found);
  // sm_90a is short for plain PTX too.
  if (const std::string plain = from.substr(0, from.size() - 1);
      codes.front() == arch && arch != from && (arch.ends_with('a') || arch.ends_with('f')))
    add_nvcc_target(plain, plain, found);
}

}  // namespace

GpuTargets nvcc_targets(const std::vector<std::string>& arguments) {
  GpuTargets found{.can_change = true, .is_of_nvcc = true};
  std::string arch;
  std::vector<std::string> codes;
  bool has_lto = false;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string& argument = arguments[at];
    const std::size_t equals = argument.find('=');
    const std::string name = argument.substr(0, equals);
    const bool has_next = equals == std::string::npos && at + 1 < arguments.size();
    const auto value = [&] { return has_next ? arguments[++at] : argument.substr(equals + 1); };
    if (is_one_of(name, "-gencode --generate-code")) {
      add_gencode(value(), found);
    } else if (is_one_of(name, "-arch --gpu-architecture")) {
      arch = value();
    } else if (is_one_of(name, "-code --gpu-code")) {
      std::ranges::copy(nvcc_list(value()), std::back_inserter(codes));
    } else {
      found.other_arguments.push_back(argument);
      if (has_next &&
          (name.starts_with("-X") || (name.starts_with("--") && name.ends_with("-options"))))
        found.other_arguments.push_back(arguments[++at]);
      found.links &= !is_one_of(name, "-c --compile -dc --device-c -dw --device-w");
      has_lto |= is_one_of(name, "-dlto --dlink-time-opt -lto --lto");
      found.can_change &= !is_one_of(name,
                                     "-E --preprocess -M --generate-dependencies -MM "
                                     "--generate-nonsystem-dependencies -ptx --ptx -cubin --cubin "
                                     "-optix-ir --optix-ir -ltoir --ltoir -optf --options-file "
                                     "-V --version -h --help");
    }
  }
  // With -dlto, -arch means other things to a compile and to a link.
  found.can_change &= (!has_lto || arch.empty()) && (codes.empty() || !arch.empty());
  if (!arch.empty()) add_arch(arch, codes, found);
  return found;
}

GpuTargets clang_targets(const std::vector<std::string>& arguments, bool offloads) {
  GpuTargets found{.can_change = true};
  for (const std::string& argument : arguments) {
    if (!starts_with_one_of(argument, "--offload-arch= --amdgpu-target= --cuda-gpu-arch=")) {
      found.other_arguments.push_back(argument);
      found.can_change &=
          !is_one_of(
              argument,
              "-E -S -M -MM -### --genco --cuda-device-only --offload-device-only --version") &&
          !starts_with_one_of(argument,
                              "@ --no-offload-arch --no-cuda-gpu-arch -Xarch_gfx -Xarch_sm");
      continue;
    }
    for (const std::string& name : split_any(argument.substr(argument.find('=') + 1), ",")) {
      found.takes_any |= name == "native";
      if (name == "native") continue;
      const GpuArch arch = GpuArch::try_parse(name).value_or(GpuArch());
      // A feature, such as xnack+, is a way to run the same GPU.
      found.targets.push_back({"--offload-arch=" + name,
                               {.kind = DeviceImage::Kind::code_object,
                                .target = name,
                                .capability = arch.number,
                                .suffix = arch.suffix,
                                .processor = split(name, ':')[0]}});
      // Such as amdgcnspirv.
      found.can_change &= arch != GpuArch();
    }
  }
  found.can_change &= offloads || found.takes_any || !found.targets.empty();
  return found;
}

}  // namespace kw::cc
