#include "toolchain/doctor/torch_libraries.h"

#include <algorithm>

#include "base/library_folders.h"
#include "base/text.h"
#include "loader/installed_libraries.h"
#include "model/cpu_arch.h"
#include "model/gpu/provider.h"

namespace kw {
namespace {

bool is_provided_by(const std::string& soname, Provider::Kind kind) {
  const auto providers = providers_of(soname);
  return !providers.empty() && providers.front()->kind == kind;
}

// Where packages put GPU libraries: NVIDIA's own, torch's, and the copies that wheels bundle.
std::vector<fs::path> package_library_folders(const fs::path& site) {
  std::vector<fs::path> folders = {site / "torch/lib", site / "cusparselt/lib"};
  for (const fs::path& package : list_folder(site / "nvidia")) folders.push_back(package / "lib");
  for (const fs::path& folder : list_folder(site)) {
    if (folder.extension() == ".libs") folders.push_back(folder);
  }
  return folders;
}

// "libcudart" for libcudart.so.12, and for the bundled libcudart-1a2b3c4d.so.12.
std::string library_stem(const std::string& name) {
  const std::string stem = name.substr(0, name.find('.'));
  return matches_glob("*-????????", stem) ? stem.substr(0, stem.size() - 9) : stem;
}

void check_missing(const fs::path& site, InstalledLibraries& libraries, LoadedLibraries& loaded,
                   Findings& findings) {
  std::set<std::string> seen;
  // torch itself searches NVIDIA's packages for what its run path does not lead to.
  for (const auto& [name, library] : LoadedLibraries(loaded)) {
    for (const std::string& needed : library->elf.needed) {
      for (const fs::path& folder : package_library_folders(site)) {
        if (const auto* found = libraries.open(folder / needed))
          libraries.load(needed, *found, loaded);
      }
      if (loaded.contains(needed) || is_provided_by(needed, Provider::Kind::driver) ||
          !seen.insert(needed).second)
        continue;
      findings.push_back(make_finding("torch-install-broken", library->path,
                                      format("it needs {}, which is missing or damaged", needed)));
      if (const auto providers = providers_of(needed); !providers.empty()) {
        findings.back().hint = "reinstall " + providers.front()->name;
      }
    }
  }
}

void check_copies(const fs::path& site, const LoadedLibraries& loaded, Findings& findings) {
  std::vector<fs::path> files;
  std::vector<fs::path> folders = variable_library_folders();
  std::ranges::copy(package_library_folders(site), std::back_inserter(folders));
  for (const fs::path& folder : folders)
    std::ranges::copy(list_folder(folder), std::back_inserter(files));

  for (const auto& [name, library] : loaded) {
    if (providers_of(name).empty() || is_provided_by(name, Provider::Kind::driver)) continue;
    const fs::path used = fs::canonical(library->path);
    std::set<fs::path> others;
    for (const fs::path& file : files) {
      const std::string other = file.filename();
      // Outside the environment, only a file of the very name can take the library's place.
      const bool rival = is_within(file, site)
                             ? library_stem(other) == library_stem(name) && contains(other, ".so")
                             : other == name;
      if (rival && is_file(file) && !fs::equivalent(file, used)) others.insert(fs::canonical(file));
    }
    if (others.empty()) continue;
    findings.push_back(
        make_finding("gpu-library-conflict", used,
                     format("torch loads this, but there is also {}", join(others, ", "))));
  }
}

}  // namespace

void check_torch_libraries(const TorchInstallation& torch, Findings& findings) {
  InstalledLibraries libraries({}, elf_machine(own_cpu_arch()));
  LoadedLibraries loaded;
  for (const char* name : {"libtorch_global_deps.so", "libtorch_python.so"}) {
    const fs::path path = torch.site_packages / "torch/lib" / name;
    if (const InstalledLibrary* library = libraries.open(path)) {
      libraries.load(name, *library, loaded);
    } else if (is_folder(path.parent_path().parent_path())) {
      // An editable install has no such folder here, and keeps its libraries with its source.
      findings.push_back(make_finding("torch-install-broken", path, "it is missing or damaged"));
    }
  }
  check_missing(torch.site_packages, libraries, loaded, findings);
  check_copies(torch.site_packages, loaded, findings);
}

}  // namespace kw
