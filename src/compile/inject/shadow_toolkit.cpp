#include "compile/inject/shadow_toolkit.h"

#include "base/error.h"
#include "base/links.h"
#include "base/text.h"
#include "compile/words.h"
#include "model/cpu_arch.h"

namespace kw::cc {
namespace {

// The shadow's bin comes first on PATH, and a conda prefix or /usr has far more in its own.
constexpr std::string_view cuda_programs =
    "nvcc.profile __nvcc_device_query bin2c cicc compute-sanitizer crt cu++filt cuda-gdb cudafe++ "
    "cuobjdump fatbinary nvdisasm nvlink nvprune ptxas tileiras";

// The first of these folders that has a file whose name starts with `prefix`.
std::optional<fs::path> folder_with(const std::vector<fs::path>& folders, std::string_view prefix) {
  for (const fs::path& folder : folders) {
    for (const fs::path& file : list_folder(folder)) {
      if (file.filename().native().starts_with(prefix)) return folder;
    }
  }
  return std::nullopt;
}

}  // namespace

void lay_out_shadow_toolkit(const fs::path& toolkit, const fs::path& shadow,
                            const ShimWriter& shims) {
  fs::path nvcc = toolkit / "bin/nvcc";
  if (!is_executable(nvcc)) {
    throw Error(format("{} is not a CUDA toolkit", toolkit), "it has no bin/nvcc",
                "set CUDA_HOME to a folder that has one");
  }
  // Were it a link like the other folders, the shim would replace the real nvcc.
  make_folders(shadow / "bin");
  for (const fs::path& program : list_folder(toolkit / "bin")) {
    if (is_one_of(program.filename().native(), cuda_programs)) {
      make_link(program, shadow / "bin" / program.filename());
    }
  }

  // conda-forge has the headers only under targets/.
  const fs::path target = toolkit / "targets" / cuda_target_name(own_cpu_arch());
  if (!is_file(toolkit / "include/cuda_runtime.h") && is_folder(target / "include")) {
    make_link(target / "include", shadow / "include");
  }
  const auto libraries =
      folder_with({toolkit / "lib64", target / "lib", toolkit / "lib"}, "libcudart");
  if (libraries && is_file(*libraries / "libcudart.so")) {
    make_link(*libraries, shadow / "lib64");
  } else if (libraries) {
    link_libraries(*libraries, shadow / "lib64");
    make_link("lib64", shadow / "lib");
    // -dlto links with nvvm/lib64/libnvvm.so.
    for (const fs::path& entry : list_folder(toolkit / "nvvm")) {
      make_link(entry, shadow / "nvvm" / entry.filename());
    }
    make_link("../lib64", shadow / "nvvm/lib64");
  }
  for (const fs::path& entry : list_folder(toolkit)) make_link(entry, shadow / entry.filename());

  // nvcc takes its toolkit from the path that it is called by, and tells CMake. Where the real one
  // lacks what linking needs, that must be the shadow.
  if (libraries && !is_folder(target) && !is_file(toolkit / "lib64/libcudart.so")) {
    make_link(nvcc, shadow / "bin/.nvcc");
    nvcc = shadow / "bin/.nvcc";
  }
  shims.write(shadow / "bin/nvcc", nvcc);
}

void lay_out_shadow_rocm(const fs::path& toolkit, const fs::path& shadow, const ShimWriter& shims) {
  shims.write(shadow / "bin/hipcc", toolkit / "bin/hipcc");
  for (const char* folder : {"bin", ""}) {
    for (const fs::path& entry : list_folder(toolkit / folder)) {
      make_link(entry, shadow / folder / entry.filename());
    }
  }
}

}  // namespace kw::cc
