#include "matrix/cell/tool_choice.h"

#include <algorithm>
#include <climits>

#include "base/text.h"
#include "matrix/asking.h"
#include "matrix/cell/cell_variables.h"
#include "model/gpu/torch_table.h"
#include "toolchain/provide/provided_cuda.h"
#include "toolchain/provide/provided_libraries.h"
#include "toolchain/provide/provided_python.h"
#include "toolchain/provide/provided_rocm.h"
#include "toolchain/vendor/gpu_vendor.h"

namespace kw {
namespace {

using Provide = ToolchainSettings::Provide;

class ToolChoice {
 public:
  ToolChoice(EquippedCell& equipped, HostTools& found)
      : equipped_(equipped),
        cell_(equipped.cell),
        wishes_(cell_.settings.toolchains),
        found_(found),
        host_(configured_host(cell_)),
        store_(cell_.settings, host_,
               equipped.earlier ? equipped.earlier->toolchain : ToolchainPins()) {}

  void run(const std::optional<Interpreter>& python) {
    require_buildable_here();
    if (cell_.environment.empty()) equipped_.uv = find_uv(host_);
    choose_python(python);
    if (found_.only_python) return;
    choose_toolkit();
    choose_compilers();
    if (!wishes_.native_requires.empty()) add_native_libraries();
    if (equipped_.is_cross() && equipped_.toolkit) add_target_libraries();
  }

 private:
  bool is_cuda() const { return cell_.toolkit.vendor.is_cuda(); }

  HostTools::Environment environment() const {
    HostTools::Environment filled = cell_.settings.environment;
    for (auto& [name, text] : filled) text = fill_in(text, placeholders_of(cell_));
    return filled;
  }

  // --env promises to use no network.
  bool may_provide() const {
    return wishes_.provide == Provide::automatic ? cell_.environment.empty()
                                                 : wishes_.provide == Provide::always;
  }

  bool must_provide(const std::string& role) const {
    return wishes_.provide == Provide::always || store_.is_pinned(role);
  }

  std::string how_to_allow() const {
    return cell_.environment.empty() ? "leave `provide` at auto" : "add --provide always";
  }

  void require_buildable_here() const {
    const bool is_other_vendor = !is_cuda() && cell_.toolkit.vendor.is_gpu();
    if (equipped_.is_cross() && (is_other_vendor || !may_provide() || !cell_.environment.empty())) {
      throw Error(format("this machine is {}", cpu_arch_name(own_cpu_arch())),
                  "only CUDA and CPU cells are cross-compiled, with a provided toolchain and "
                  "without --env",
                  format("use --cpu-arch {} here, and build the other cells on their own CPU",
                         cpu_arch_name(own_cpu_arch())));
    }
    const bool is_pinned = equipped_.earlier && !equipped_.earlier->toolchain.empty();
    if (wishes_.provide == Provide::never && (is_pinned || !wishes_.gcc.empty())) {
      throw Error::usage(
          format("{} asks for a provided toolchain", is_pinned ? "the record" : "`gcc`"),
          "`provide` is never", "leave `provide` at auto");
    }
  }

  void use(const ProvidedPython& python) {
    equipped_.python = python.interpreter;
    equipped_.emulator = python.emulator;
    std::ranges::copy(python.parts, std::back_inserter(equipped_.provided));
  }

  void choose_python(const std::optional<Interpreter>& installed) {
    if (equipped_.is_cross()) {
      use(provide_emulated_python(store_, cell_.python,
                                  provided_policy(cell_.settings.platform, cell_.cpu).tag));
      return;
    }
    if (cell_.environment.empty() && must_provide("python")) {
      use(provide_python(store_, cell_.python));
      return;
    }
    if (installed) equipped_.python = *installed;
    if (!cell_.environment.empty() || (installed && installed->has_headers())) return;
    std::string cause =
        format("no working python{} is on PATH, or among pyenv's and uv's", cell_.python);
    try {
      if (may_provide()) return use(provide_python(store_, cell_.python));
    } catch (const Error& error) {
      cause += format(", and {}", error.summary());
    }
    // One without headers still serves a build that does not include them.
    if (installed) return;
    throw Error(
        format("Python {} is not installed", cell_.python), cause,
        format("install it (`uv python install {}`), or use --skip-missing-python", cell_.python));
  }

  // With the cell's torch, if that is stricter than nvcc.
  unsigned newest_gcc() const {
    unsigned newest = facts_.newest_host_compiler.contains("gcc")
                          ? facts_.newest_host_compiler.at("gcc")
                          : UINT_MAX;
    const TorchRelease* torch = cell_.torch ? find_torch_release(*cell_.torch) : nullptr;
    if (torch != nullptr && torch->newest_gcc.contains(cell_.toolkit))
      newest = std::min(newest, torch->newest_gcc.at(cell_.toolkit));
    return newest;
  }

  bool is_too_new_for_torch(const HostCompiler& compiler) const {
    return cell_.uses_cpp_extension && compiler.family == "gcc" && compiler.major > newest_gcc();
  }

  // A cross compiler is always a provided one, with a glibc that every nvcc takes.
  std::optional<Error> trial_fault(const std::vector<HostCompiler>& compilers) const {
    if (!is_cuda() || equipped_.is_cross() ||
        std::ranges::count(cell_.settings.check.ignore, "host-compiler-unfit") > 0)
      return std::nullopt;
    for (const HostCompiler& compiler : compilers) {
      const auto [trial, is_new] =
          found_.trials.try_emplace({environment(), compiler.path, equipped_.toolkit->root});
      if (is_new)
        trial->second = pairing_fault(compiler, *equipped_.toolkit, host_,
                                      cell_.settings.cache_folder() / "pairings-1");
      if (trial->second) return trial->second;
    }
    return std::nullopt;
  }

  std::optional<Error> nvcc_fault(const std::vector<HostCompiler>& compilers) const {
    if (!is_cuda()) return std::nullopt;
    if (compilers.empty()) {
      return Error("nvcc has no host compiler", "gcc is not on PATH",
                   "install g++, or set NVCC_CCBIN");
    }
    for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
      if (contains(host_.get(name).value_or(""), "-allow-unsupported-compiler"))
        return std::nullopt;
    }
    for (const HostCompiler& compiler : compilers) {
      if (auto fault = host_compiler_fault(compiler, facts_)) return fault;
    }
    return std::nullopt;
  }

  bool is_too_new_for_platform(const HostCompiler& compiler) const {
    const auto tag = PlatformTag::try_parse(cell_.settings.platform.value_or(""));
    if (!tag || tag->libc != Libc::glibc || !cell_.settings.repair) return false;
    const auto glibc = glibc_of(compiler, host_);
    return glibc && *glibc > tag->libc_version;
  }

  bool needs_gcc(const HostTools::Compilers& own) const {
    // The other vendors' compilers choose a GCC themselves.
    if (!is_cuda() && cell_.toolkit.vendor.is_gpu()) return false;
    if (equipped_.is_cross() || must_provide("gcc") || !wishes_.gcc.empty()) return true;
    if (!may_provide() || names_a_compiler(host_)) return false;
    return !host_.find("c++") || own.all.empty() || nvcc_fault(own.of_nvcc) ||
           is_too_new_for_platform(own.all.front()) || is_too_new_for_torch(own.all.front()) ||
           trial_fault(own.of_nvcc);
  }

  void choose_compilers() {
    const auto [slot, is_new] = found_.compilers.try_emplace(environment());
    if (is_new) slot->second = {build_compilers(host_), nvcc_host_compilers(host_)};
    HostTools::Compilers chosen = slot->second;
    if (equipped_.toolkit)
      facts_ = gpu_vendor(cell_.toolkit.vendor).facts_of(*equipped_.toolkit, host_);
    if (needs_gcc(chosen)) {
      const ProvidedGcc& gcc = equipped_.gcc.emplace(provide_gcc(
          store_, provided_policy(cell_.settings.platform, cell_.cpu), newest_gcc(), wishes_.gcc));
      equipped_.provided.push_back(gcc.part);
      const auto compiler = probe_host_compiler(gcc.bin() / "g++", host_);
      if (!compiler) throw damaged(gcc.part);
      chosen = {{*compiler}, {*compiler}};
    }
    if (const auto fault = nvcc_fault(chosen.of_nvcc)) {
      if (!equipped_.gcc) throw Error(*fault);
      throw Error::usage(fault->what(), fault->cause(), "set `gcc` to that, or leave it out");
    }
    if (const auto fault = trial_fault(chosen.of_nvcc)) throw Error(*fault);
    equipped_.compilers = chosen.all;
  }

  void choose_toolkit() {
    const Vendor vendor = cell_.toolkit.vendor;
    if (!vendor.is_gpu()) return;
    if (is_cuda() && must_provide("cuda")) return use_provided_cuda();
    const Host host = host_for_toolkits(cell_);
    const bool has_packages = !cell_.toolkit.package_index().empty();
    if (has_packages && wishes_.provide == Provide::always) return use_provided_rocm();
    const std::tuple key(environment(), vendor, host.get("PATH").value_or(""));
    if (!found_.toolkits.contains(key)) found_.toolkits[key] = gpu_vendor(vendor).find(host);
    try {
      equipped_.toolkit = pick_toolkit(cell_.toolkit, found_.toolkits.at(key));
    } catch (const Error& missing) {
      if (!is_cuda() && !has_packages) throw;
      if (!may_provide())
        throw Error(missing.what(), {},
                    format("{}, or {} to take it from {}", missing.hint(), how_to_allow(),
                           is_cuda() ? "conda-forge" : "its vendor's packages"));
      try {
        is_cuda() ? use_provided_cuda() : use_provided_rocm();
      } catch (const Error& error) {
        throw error.within(missing.what());
      }
    }
  }

  void use_provided_cuda() {
    const Provided& part = equipped_.provided.emplace_back(
        provide_cuda(store_, cell_.toolkit, cell_.torch.has_value(), wishes_.toolkit_packages));
    equipped_.toolkit = gpu_vendor(cell_.toolkit.vendor).examine(part.prefix, host_);
    if (!equipped_.toolkit || equipped_.toolkit->toolkit != cell_.toolkit) throw damaged(part);
  }

  std::function<Uv(const Log&)> uv_maker() const {
    return [this](const Log& log) {
      return Uv(find_uv(host_), host_, cell_.settings.download_dir, cell_.settings.cache_folder(),
                log);
    };
  }

  void use_provided_rocm() {
    const std::string index =
        wishes_.rocm_index.empty() ? cell_.toolkit.package_index() : wishes_.rocm_index;
    const fs::path root =
        provide_rocm(store_, cell_.toolkit, index, equipped_.python.base_executable, uv_maker());
    equipped_.toolkit = gpu_vendor(cell_.toolkit.vendor).examine(root, host_);
    if (!equipped_.toolkit || equipped_.toolkit->toolkit != cell_.toolkit)
      throw damaged({"rocm", root});
  }

  void add_native_libraries() {
    if (wishes_.provide == Provide::never) {
      throw Error::usage(
          "native-requires asks for packages of conda-forge", "`provide` is never",
          "leave `provide` at auto, or install those libraries and leave the key out");
    }
    const bool has_platform = cell_.settings.platform || equipped_.is_cross();
    const std::string glibc =
        has_platform ? provided_policy(cell_.settings.platform, cell_.cpu).tag.libc_version.str()
                     : "";
    equipped_.provided.push_back(
        provide_libraries(store_, wishes_.native_requires, cell_.cpu, glibc));
  }

  void add_target_libraries() {
    const auto& earlier = equipped_.earlier;
    const CudaTarget target = provide_cuda_target(
        store_, {*equipped_.toolkit, *equipped_.gcc,
                 earlier && earlier->tools.contains("cudart") ? earlier->tools.at("cudart") : "",
                 equipped_.python.executable, uv_maker()});
    equipped_.toolkit->target_libraries = target.libraries;
    equipped_.target_runtime = target.version;
    equipped_.lacks_static_runtime = target.lacks_static_runtime;
  }

  static Error damaged(const Provided& part) {
    return Error(format("the provided {} does not work", part.role), {},
                 format("delete {}, and it is installed again", part.prefix));
  }

  EquippedCell& equipped_;
  const Cell& cell_;
  const ToolchainSettings& wishes_;
  HostTools& found_;
  const Host host_;
  const ToolchainStore store_;
  ToolkitFacts facts_;
};

}  // namespace

void choose_tools(EquippedCell& equipped, const std::optional<Interpreter>& python,
                  HostTools& found) {
  ToolChoice(equipped, found).run(python);
}

}  // namespace kw
