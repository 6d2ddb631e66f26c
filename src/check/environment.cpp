#include "check/environment.h"

#include <algorithm>

#include "base/text.h"
#include "check/loading.h"
#include "check/python_claims.h"
#include "check/stack_claims.h"
#include "check/undefined_symbols.h"
#include "format/install_path.h"
#include "format/installed_libraries.h"
#include "format/zip_member.h"

namespace kw {
namespace {

std::optional<Version> installed_torch(const fs::path& site_packages) {
  for (const fs::path& folder : list_folder(site_packages)) {
    const std::string stem = folder.stem();
    std::string_view version = stem;
    if (folder.extension() == ".dist-info" && consume(version, "torch-"))
      return Version::try_parse(version);
  }
  return std::nullopt;
}

// The folder of packages that `import torch` would use, and so NVIDIA's packages beside it.
fs::path torch_site(const CheckRequest& request) {
  for (const fs::path& folder : request.import_path) {
    if (installed_torch(folder)) return folder;
  }
  return *request.site_packages;
}

SymbolNames all_imports(const Contents& contents) {
  SymbolNames names;
  for (const CheckedBinary& binary : contents.binaries) {
    for (const Import& symbol : binary.imports) names.insert(symbol.name);
  }
  return names;
}

std::string stem_of(const std::string& soname) {
  return soname.substr(0, soname.find(".so"));
}

class Environment {
 public:
  Environment(const Contents& contents, const CheckRequest& request, std::uint16_t machine,
              Findings& findings)
      : contents_(&contents),
        request_(&request),
        findings_(&findings),
        site_(*request.site_packages),
        torch_site_(torch_site(request)),
        torch_(installed_torch(torch_site_)),
        libraries_(all_imports(contents), machine) {
    load_interpreter();
    if (contents.requires_package("torch") || std::ranges::any_of(contents.binaries, links_torch)) {
      // What `import torch` loads serves whatever is imported after it.
      preload("libtorch_global_deps.so", global_);
      loaded_ = global_;
      preload("libtorch_python.so", loaded_);
    }
    loaded_.insert(global_.begin(), global_.end());
  }

  void check_versions() const {
    const WheelName& name = contents_->wheel->name();
    const auto python = PythonVersion::try_parse(site_.parent_path().filename().native());
    if (python && !tags_admit(name, *python)) {
      add("env-python-mismatch", "",
          format("the environment has Python {}, but the wheel is for {}-{}", *python,
                 join(name.python_tags, "."), join(name.abi_tags, ".")));
    }
    const auto labelled = read_label(name.version).torch;
    if (torch_ && labelled && labelled->series() != torch_->series()) {
      add("env-torch-mismatch", "",
          format("the environment has torch {}, but the label says {}", *torch_, *labelled));
    } else if (torch_ && !allows_torch(*contents_, *torch_)) {
      add("env-torch-mismatch", "",
          format("the environment has torch {}, which METADATA rules out", *torch_));
    }
  }

  void check_load(const Load& load) {
    SymbolScope scope{.libraries = global_, .has_python = has_python_, .torch = torch_};
    for (const LoaderLink& link : load.links) {
      if (link.to != nullptr) continue;
      if (const InstalledLibrary* library = resolve(link)) {
        confirm_provided(link, *library);
        check_library_versions(link, *library);
        add_to_scope(link.name, *library, scope.libraries);
      } else if (const CheckedBinary* bundled = find_by_name(*contents_, link.name)) {
        scope.bundled.push_back(&exports_of(*bundled));
      } else if (!is_libpython(link.name)) {
        scope.absent.push_back(link.name);
        report_absent(load, link);
      }
    }
    for (const CheckedBinary* binary : load.binaries) scope.bundled.push_back(&exports_of(*binary));
    for (const CheckedBinary* binary : load.binaries) {
      if (!symbols_reported_.contains(binary) && check_symbols(*binary, scope, *findings_)) {
        symbols_reported_.insert(binary);
      }
    }
  }

 private:
  void add(FindingCode code, const std::string& member, const std::string& message,
           Severity at_most = Severity::error) const {
    const auto same = [&](const Finding& old) {
      return old.member == member && old.message == message;
    };
    if (std::ranges::none_of(*findings_, same))
      findings_->push_back(make_finding(code, member, message, at_most));
  }

  void load_interpreter() {
    std::error_code error;
    // Its $ORIGIN is that of the real file, behind a virtual environment's link.
    const fs::path real = request_->python ? fs::canonical(*request_->python, error) : fs::path();
    const InstalledLibrary* interpreter = libraries_.open(real);
    has_python_ = interpreter != nullptr;
    if (has_python_) libraries_.load(real, *interpreter, global_);
  }

  void preload(const std::string& name, LoadedLibraries& loaded) {
    if (const InstalledLibrary* library = libraries_.open(torch_site_ / "torch" / "lib" / name)) {
      libraries_.load(name, *library, loaded);
    }
  }

  // With the very dependencies that it has if it is in the process already.
  void add_to_scope(const std::string& name, const InstalledLibrary& library,
                    LoadedLibraries& scope) {
    if (!loaded_.contains(name)) return libraries_.load(name, library, scope);
    if (!scope.emplace(name, &library).second) return;
    for (const std::string& needed : library.elf.needed) {
      if (loaded_.contains(needed)) add_to_scope(needed, *loaded_.at(needed), scope);
    }
  }

  const InstalledLibrary* resolve(const LoaderLink& link) {
    if (loaded_.contains(link.name)) return loaded_.at(link.name);
    std::vector<fs::path> folders;
    folders.reserve(link.folders.size());
    for (const std::string& folder : link.folders) {
      folders.push_back(
          (site_ / fs::path(folder).lexically_relative(site_packages_path)).lexically_normal());
    }
    for (const std::string& entry : link.from->elf.run_path()) {
      if (entry.starts_with('/')) folders.emplace_back(entry);
    }
    if (const auto* found = libraries_.find(link.name, folders, link.from->elf.runpath.has_value()))
      return found;
    for (const fs::path& folder : provider_folders(link.name)) {
      const InstalledLibrary* library = libraries_.open(folder / link.name);
      if (library == nullptr) continue;
      add("library-unreachable", link.from->member,
          format("it needs {}, and finds {} only if that is loaded first", link.name,
                 library->path),
          Severity::warning);
      return library;
    }
    return nullptr;
  }

  std::vector<fs::path> provider_folders(const std::string& soname) const {
    std::vector<fs::path> folders;
    for (const Provider* provider : contents_->providers(soname)) {
      for (const std::string& folder : provider->folders) {
        folders.push_back(site_ / folder);
        folders.push_back(torch_site_ / folder);
      }
    }
    return folders;
  }

  // A library that the wheel alone left in doubt turns out to come with another package.
  void confirm_provided(const LoaderLink& link, const InstalledLibrary& library) const {
    if (link.folders.empty() || !is_within(library.path, site_)) return;
    std::erase_if(*findings_, [&](const Finding& old) {
      return old.code == "library-missing" && old.member == link.from->member &&
             contains(old.message, format(" {},", link.name));
    });
  }

  void check_library_versions(const LoaderLink& link, const InstalledLibrary& library) const {
    if (const auto missing = missing_versions(link.from->elf, link.name, library.elf);
        !missing.empty()) {
      add("symbol-version-missing", link.from->member,
          format("it needs {} from {}, which lacks that", name_some(missing), library.path));
    }
    // Two CUDA runtimes in one process load, and then do not share their state.
    if (links_torch(*link.from) && link.name.starts_with("libcudart."))
      report_other_major(link, loaded_, Severity::error);
  }

  bool report_other_major(const LoaderLink& link, const LoadedLibraries& present,
                          Severity at_most) const {
    const auto major = cuda_major_of(link.name);
    for (const auto& [name, library] : present) {
      if (!major || stem_of(name) != stem_of(link.name) ||
          cuda_major_of(name).value_or(*major) == *major)
        continue;
      add("env-cuda-mismatch", link.from->member,
          format("it was built with CUDA {} and needs {}, but the environment has CUDA {}'s {}",
                 *major, link.name, *cuda_major_of(name), name),
          at_most);
      return true;
    }
    return false;
  }

  // What NVIDIA's packages put in the environment, by name.
  LoadedLibraries nvidia_packages() const {
    LoadedLibraries present = loaded_;
    for (const fs::path& package : list_folder(torch_site_ / "nvidia")) {
      for (const fs::path& file : list_folder(package / "lib"))
        present.emplace(file.filename(), nullptr);
    }
    return present;
  }

  bool is_one_of_several(const CheckedBinary& root) const {
    return std::ranges::any_of(contents_->alternatives_to(root), [&](const CheckedBinary* other) {
      const auto major = linked_cuda_major(*other);
      return major && major != linked_cuda_major(root) && has_cuda(*major);
    });
  }

  bool has_cuda(unsigned major) const {
    return std::ranges::any_of(
        nvidia_packages(), [&](const auto& item) { return cuda_major_of(item.first) == major; });
  }

  void report_absent(const Load& load, const LoaderLink& link) const {
    const auto providers = contents_->providers(link.name);
    const bool is_driver = !providers.empty() && providers.front()->kind == Provider::Kind::driver;
    const bool is_optional = is_one_of_several(*load.binaries.front());
    const bool is_expected = request_->environment_is_complete && !is_driver && !is_optional;
    const Severity at_most = is_expected ? Severity::error : Severity::note;
    if (report_other_major(link, nvidia_packages(),
                           links_torch(*link.from) && !is_optional ? Severity::error : at_most))
      return;
    if (is_driver) {
      add("env-library-missing", "",
          format("{} is not installed here, so the symbols of {} are not checked",
                 providers.front()->name, link.name),
          at_most);
      return;
    }
    add("env-library-missing", link.from->member,
        format("it needs {}{}, which the environment lacks", link.name,
               providers.empty() ? "" : " from " + providers.front()->name),
        at_most);
  }

  const Exports& exports_of(const CheckedBinary& binary) {
    const auto [slot, is_new] = bundled_exports_.try_emplace(&binary);
    if (is_new) {
      const MemberSource source(contents_->wheel->zip(), *binary.entry, binary.index);
      slot->second = read_exports(source, binary.elf, libraries_.wanted());
    }
    return slot->second;
  }

  const Contents* contents_;
  const CheckRequest* request_;
  Findings* findings_;
  fs::path site_;
  fs::path torch_site_;
  std::optional<Version> torch_;
  InstalledLibraries libraries_;
  bool has_python_ = false;
  // Every library sees the symbols of `global_`, and finds those of `loaded_` by name.
  LoadedLibraries global_;
  LoadedLibraries loaded_;
  std::map<const CheckedBinary*, Exports> bundled_exports_;
  std::set<const CheckedBinary*> symbols_reported_;
};

}  // namespace

void check_environment(const Contents& contents, const std::vector<Load>& loads,
                       const CheckRequest& request, Findings& findings) {
  const CpuArch cpu = own_cpu_arch();
  const WheelName& name = contents.wheel->name();
  const auto fits = [&](const std::string& tag) { return tag == "any" || cpu_of_tag(tag) == cpu; };
  if (std::ranges::none_of(name.platform_tags, fits)) {
    findings.push_back(
        make_finding("env-python-mismatch", "",
                     format("the environment is on {}, so a wheel for {} is not checked against it",
                            cpu_arch_name(cpu), name.platform_tags.front()),
                     request.environment_is_complete ? Severity::error : Severity::note));
    return;
  }
  const std::uint16_t machine = elf_machine(cpu);
  Environment environment(contents, request, machine, findings);
  environment.check_versions();
  for (const Load& load : loads) {
    if (load.binaries.front()->elf.header.e_machine == machine) environment.check_load(load);
  }
}

}  // namespace kw
