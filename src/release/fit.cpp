#include "release/fit.h"

#include <algorithm>

#include "base/text.h"
#include "release/install_command.h"

namespace kw {
namespace {

bool platform_fits(const std::string& text, const InstallTarget& target) {
  if (text == "any" || text == "linux_" + target.python.markers.at("platform_machine")) return true;
  const auto tag = PlatformTag::try_parse(text);
  return tag && tag->cpu && tag->cpu == target.cpu && tag->installs_with(target.glibc);
}

void judge_missing_torch(const ReleasedWheel& wheel, const InstallTarget& target, Fit& fit) {
  const auto& own = wheel.stack.torch ? wheel.stack.torch : wheel.built_with_torch;
  if (!own) return;
  const TorchInstall torch = torch_for(wheel, target.cpu.value_or(CpuArch::x86_64));
  if (torch.arguments.empty()) {
    fit.warnings.push_back(format("first install torch {} for {}", *own,
                                  wheel.stack.toolkit ? wheel.toolkit_title() : "this GPU"));
  } else if (std::ranges::count(torch.pythons, target.python.version) == 0) {
    fit.objections.push_back(format("it is for torch {}, which has no build for Python {}", *own,
                                    target.python.version));
  }
}

void judge_torch(const ReleasedWheel& wheel, const InstallTarget& target, Fit& fit) {
  if (!target.torch) return judge_missing_torch(wheel, target, fit);
  const auto& own = wheel.stack.torch;
  if (own && own->series() != target.torch->series()) {
    fit.objections.push_back(format("it is for torch {}, not {}", *own, target.torch->series()));
    return;
  }
  if (!own && wheel.built_with_torch && target.torch->base() < wheel.built_with_torch->base())
    fit.objections.push_back(format("it is for torch {} or later", *wheel.built_with_torch));
  for (const Requirement& requirement : wheel.torch_requirements) {
    if (requirement.applies(target.python.markers) &&
        !requirement.specifiers.contains(*target.torch))
      fit.objections.push_back(format("it requires {}", requirement));
  }
  const auto& toolkit = wheel.stack.toolkit;
  const bool uses_torch = own || wheel.built_with_torch || !wheel.torch_requirements.empty();
  if (!uses_torch || !toolkit || !toolkit->vendor.is_gpu() ||
      !toolkit->vendor->torch_plugin.empty())
    return;
  const std::string differs = format("it is for {}, but torch is built for {}",
                                     wheel.toolkit_title(), target.torch_toolkit.title());
  if (!toolkit->same_major(target.torch_toolkit)) {
    fit.objections.push_back(differs);
  } else if (!wheel.stack.names_only_major && *toolkit != target.torch_toolkit) {
    fit.warnings.push_back(differs);
  }
}

// For a GPU that the index has no verdict on: whether any of the wheel's code might serve it.
bool might_serve(const ReleasedWheel& wheel, const Gpu& gpu) {
  if (std::ranges::none_of(wheel.gpus, [&](const GpuSupport& judged) {
        return judged.arch.family == gpu.arch.family;
      }))
    return false;
  return wheel.sizes.empty() || std::ranges::any_of(wheel.sizes, [&](const TargetSize& part) {
           const auto arch = GpuArch::try_parse(part.target);
           if (!arch || arch->family != GpuArch::Family::nvidia)
             return !arch || contains(part.target, "generic") ||
                    part.target.starts_with(gpu.processor);
           return arch->number <= gpu.arch.number && arch->suffix != 'a' &&
                  (arch->ptx || arch->major() == gpu.arch.major());
         });
}

GpuSupport support_on(const ReleasedWheel& wheel, const Gpu& gpu) {
  const auto judged = std::ranges::find(wheel.gpus, gpu.arch, &GpuSupport::arch);
  if (judged != wheel.gpus.end()) return *judged;
  return {gpu.arch, might_serve(wheel, gpu) ? Support::unknown : Support::none};
}

// Returns the driver branch that its code needs there.
unsigned judge_gpu(const ReleasedWheel& wheel, const Gpu& gpu, Fit& fit) {
  const auto& toolkit = wheel.stack.toolkit;
  if (toolkit && toolkit->vendor.is_gpu() && !gpu.arch.belongs_to(toolkit->vendor)) {
    fit.objections.push_back(
        format("it is for {}, which {} cannot run", wheel.toolkit_title(), gpu.title()));
    return 0;
  }
  if (wheel.lacks_kernels()) {
    fit.objections.push_back(format("it holds no kernels for {}", gpu.title()));
  } else if (wheel.gpus.empty() && toolkit && toolkit->vendor.is_gpu()) {
    fit.support = Support::unknown;
    fit.warnings.push_back(
        format("it holds no kernels, so it is unknown whether it runs on {}", gpu.title()));
  }
  if (wheel.gpus.empty()) return 0;
  const GpuSupport verdict = support_on(wheel, gpu);
  fit.support = std::max(fit.support, verdict.support);
  if (verdict.support == Support::none) {
    std::vector<std::string> targets = collect(wheel.sizes, &TargetSize::target);
    fit.objections.push_back(
        format("it has no code for {}, only {}", gpu.title(), join(targets, ", ")));
  } else if (verdict.support == Support::jit) {
    fit.warnings.push_back(
        format("the driver must compile it for {}, so the first start is slow", gpu.title()));
  } else if (verdict.support == Support::partial) {
    fit.warnings.push_back(format("only some of its kernels run on {}", gpu.title()));
  } else if (verdict.support == Support::unknown) {
    fit.warnings.push_back(format("it is unknown whether it runs on {}", gpu.title()));
  }
  return verdict.driver;
}

}  // namespace

std::string objection_to_tags(const ReleasedWheel& wheel, const InstallTarget& target) {
  const PythonVersion& python = target.python.version;
  if (!wheel.serves(python, Version::try_parse(target.python.full_version()))) {
    ReleasedWheel by_tags{.name = wheel.name};
    return by_tags.serves(python)
               ? "requires Python " + wheel.requires_python
               : join(wheel.name.python_tags, ".") + "-" + join(wheel.name.abi_tags, ".");
  }
  const auto fits = [&](const std::string& tag) { return platform_fits(tag, target); };
  return std::ranges::any_of(wheel.name.platform_tags, fits) ? ""
                                                             : join(wheel.name.platform_tags, ".");
}

Fit judge_fit(const ReleasedWheel& wheel, const InstallTarget& target) {
  Fit fit;
  judge_torch(wheel, target, fit);
  const auto& toolkit = wheel.stack.toolkit;
  const bool is_cuda = toolkit && toolkit->vendor.is_cuda();
  unsigned driver = is_cuda ? driver_for_cuda(toolkit->major).value_or(0) : 0;
  // A machine may have another vendor's GPU beside the one that counts, such as a CPU's own.
  std::vector<Gpu> gpus = target.gpus;
  const auto is_foreign = [&](const Gpu& gpu) {
    if (toolkit) return !gpu.arch.belongs_to(toolkit->vendor);
    return wheel.gpus.empty() || wheel.gpus.front().arch.family != gpu.arch.family;
  };
  if (!std::ranges::all_of(gpus, is_foreign)) std::erase_if(gpus, is_foreign);
  for (const Gpu& gpu : gpus) driver = std::max(driver, judge_gpu(wheel, gpu, fit));
  if (target.driver != 0 && target.driver < driver) {
    fit.objections.push_back(format("it needs driver {} or later, not {}", driver, target.driver));
  } else if (driver > newest_known_driver()) {
    fit.warnings.push_back(
        format("it is unknown which driver after {} it needs", newest_known_driver()));
  }
  return fit;
}

}  // namespace kw
