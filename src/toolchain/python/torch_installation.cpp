#include "toolchain/python/torch_installation.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "model/gpu/toolkit_table.h"

namespace kw {
namespace {

// Reads a line of torch/version.py such as `cuda: Optional[str] = '13.0'`.
std::optional<Toolkit> declared_toolkit(const std::string& text, const std::string& name,
                                        const std::string& vendor) {
  for (const std::string& line : split_lines(text)) {
    const std::vector<std::string> words = split_any(line, ":= '\"");
    if (words.size() < 2 || words[0] != name) continue;
    const std::vector<std::string> numbers = split(words.back(), '.');
    if (numbers.size() >= 2)
      return Toolkit::try_parse(format("{}-{}.{}", vendor, numbers[0], numbers[1]));
  }
  return std::nullopt;
}

// What `package` needs of NVIDIA's, also through the extras of the cuda-toolkit package.
void collect_pins(const PythonPackage& package, const InstalledPackages& packages,
                  const MarkerValues& markers, std::vector<Requirement>& pins) {
  for (const Requirement& pin : package.requirements()) {
    const bool is_toolkit = pin.name == "cuda-toolkit" && package.name == "torch";
    if (!(is_toolkit || pin.name.starts_with("nvidia-")) || !pin.applies(markers)) continue;
    if (std::ranges::count(pins, pin.name, &Requirement::name) == 0) pins.push_back(pin);
    if (!is_toolkit || !packages.contains(pin.name)) continue;
    for (const std::string& extra : pin.extras) {
      MarkerValues with_extra = markers;
      with_extra["extra"] = extra;
      collect_pins(packages.at(pin.name), packages, with_extra, pins);
    }
  }
}

// CUDA 11 and 12 packages say it in their names; later ones install into nvidia/cuNN.
std::optional<std::uint64_t> cuda_major_of(const PythonPackage& package) {
  if (!package.name.starts_with("nvidia-")) return std::nullopt;
  if (matches_glob("*-cu[0-9][0-9]", package.name))
    return parse_number(package.name.substr(package.name.size() - 2));
  for (const std::string& row : package.files()) {
    if (matches_glob("nvidia/cu[0-9][0-9]/*", row)) return parse_number(row.substr(9, 2));
  }
  return std::nullopt;
}

// Packages of two major versions live together, unless they have written over each other.
std::string find_collision(const PythonPackage& package, const InstalledPackages& packages,
                           unsigned major) {
  const std::vector<std::string> listed = package.files();
  const std::set<std::string> own(listed.begin(), listed.end());
  for (const auto& [name, other] : packages) {
    if (cuda_major_of(other) != major) continue;
    for (const std::string& file : other.files()) {
      if (own.contains(file) && !contains(file, "__init__."))
        return format("it and {} both install {}", name, file);
    }
  }
  return {};
}

}  // namespace

std::optional<TorchInstallation> find_torch(const InstalledPackages& packages) {
  if (!packages.contains("torch")) return std::nullopt;
  const PythonPackage& package = packages.at("torch");
  const fs::path folder = package.dist_info.parent_path();
  const std::string text = try_read_file(folder / "torch/version.py").value_or("");
  auto toolkit = declared_toolkit(text, "cuda", "cuda");
  // From ROCm 10, HIP has a version of its own.
  if (!toolkit) toolkit = declared_toolkit(text, "rocm", "rocm");
  if (!toolkit) toolkit = declared_toolkit(text, "hip", "rocm");
  return TorchInstallation{package.version, toolkit.value_or(Toolkit()), folder};
}

std::vector<Error> find_torch_faults(const TorchInstallation& torch,
                                     const InstalledPackages& packages, const MarkerValues& markers,
                                     const std::vector<Requirement>& overrides) {
  std::vector<Error> faults;
  std::vector<Requirement> pins = overrides;
  std::erase_if(pins, [&](const Requirement& pin) { return !pin.applies(markers); });
  collect_pins(packages.at("torch"), packages, markers, pins);
  for (const Requirement& pin : pins) {
    const std::string wanted = pin.name + pin.specifiers.str();
    const auto found = packages.find(pin.name);
    if (found == packages.end() || !pin.specifiers.contains(found->second.version)) {
      const bool is_override = std::ranges::count(overrides, pin.name, &Requirement::name) > 0;
      faults.emplace_back(is_override ? format("torch-overrides asks for {}", wanted)
                                      : format("torch {} needs {}", torch.version, wanted),
                          found == packages.end()
                              ? "it is not installed"
                              : format("{} is installed", found->second.version),
                          format("install {}", shell_quote(wanted)));
    } else if (pin.name.starts_with("nvidia-cusparselt")) {
      const fs::path folder = found->second.dist_info.parent_path();
      if (is_file(folder / "cusparselt/lib/libcusparseLt.so.0") ||
          is_file(folder / "nvidia/cusparselt/lib/libcusparseLt.so.0"))
        continue;
      faults.emplace_back("libcusparseLt.so.0 is missing",
                          "it is in neither cusparselt/lib nor nvidia/cusparselt/lib",
                          format("reinstall {}", shell_quote(wanted)));
    }
  }
  if (!torch.toolkit.vendor.is_cuda()) return faults;
  for (const auto& [name, package] : packages) {
    const auto major = cuda_major_of(package);
    if (!major || *major == torch.toolkit.major) continue;
    const std::string collision = find_collision(package, packages, torch.toolkit.major);
    if (collision.empty()) continue;
    faults.emplace_back(
        format("CUDA {} and CUDA {} packages are mixed", *major, torch.toolkit.major),
        format("{} is for CUDA {}, but torch {} is built for {}; {}", name, *major, torch.version,
               torch.toolkit.title(), collision),
        format("remove {} and what requires it, then reinstall torch's NVIDIA packages", name));
  }
  return faults;
}

std::vector<Requirement> unmet_torch_pins(const InstalledPackages& packages,
                                          const MarkerValues& markers) {
  std::vector<Requirement> pins = packages.at("torch").requirements();
  std::erase_if(pins, [&](const Requirement& pin) { return !pin.applies(markers); });
  collect_pins(packages.at("torch"), packages, markers, pins);
  std::erase_if(pins, [&](const Requirement& pin) {
    return !packages.contains(pin.name) || pin.specifiers.contains(packages.at(pin.name).version);
  });
  return pins;
}

void require_torch_for(const Toolkit& toolkit, const TorchInstallation& torch) {
  if (!builds_for_torch(toolkit, torch.toolkit)) {
    throw Error(format("the toolkit is {}, but torch {} is built for {}", toolkit.title(),
                       torch.version, torch.toolkit.title()),
                {}, "use a toolkit of torch's major version, or check torch-index");
  }
}

}  // namespace kw
