#include "toolchain/doctor/torch_libraries.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "loader/loader.h"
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

// Opens the library in `process`. For what that lacks, torch itself searches NVIDIA's packages.
void open_as_torch_does(const SharedObject& library, const fs::path& site, Loader& loader,
                        ProcessImage& process, Findings& findings) {
  const LoadAttempt attempt = loader.open(process, library);
  process = attempt.image;
  std::set<std::string> seen;
  for (const LoadFault& fault : attempt.faults) {
    const std::string& needed = fault.need.name;
    if (fault.kind != LoadFault::Kind::library || !seen.insert(needed).second) continue;
    for (const fs::path& folder : package_library_folders(site)) {
      const SharedObject* found = loader.object_at(folder / needed);
      if (found != nullptr && process.by_name.emplace(needed, found).second)
        open_as_torch_does(*found, site, loader, process, findings);
    }
    const std::string message = format("it needs {}, which is missing or damaged", needed);
    if (process.by_name.contains(needed) || is_provided_by(needed, Provider::Kind::driver) ||
        std::ranges::count(findings, message, &Finding::message) > 0)
      continue;
    findings.push_back(make_finding("torch-install-broken", fault.object->path, message));
    if (const auto providers = providers_of(needed); !providers.empty())
      findings.back().hint = "reinstall " + providers.front()->name;
  }
}

void check_copies(const fs::path& site, const ProcessImage& process, std::vector<fs::path> folders,
                  Findings& findings) {
  std::vector<fs::path> files;
  std::ranges::copy(package_library_folders(site), std::back_inserter(folders));
  for (const fs::path& folder : folders)
    std::ranges::copy(list_folder(folder), std::back_inserter(files));

  for (const auto& [name, library] : process.by_name) {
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

void check_torch_libraries(const TorchInstallation& torch, const Variables& variables,
                           Findings& findings) {
  Loader loader({.site_packages = torch.site_packages, .variables = variables});
  ProcessImage process = loader.interpreter();
  for (const char* name : {"libtorch_global_deps.so", "libtorch_python.so"}) {
    const fs::path path = torch.site_packages / "torch/lib" / name;
    if (const SharedObject* library = loader.object_at(path)) {
      open_as_torch_does(*library, torch.site_packages, loader, process, findings);
    } else if (is_folder(path.parent_path().parent_path())) {
      // An editable install has no such folder here, and keeps its libraries with its source.
      findings.push_back(make_finding("torch-install-broken", path, "it is missing or damaged"));
    }
  }
  check_copies(torch.site_packages, process, library_dirs_in(variables), findings);
}

}  // namespace kw
