#include "check/environment.h"

#include <algorithm>

#include "base/text.h"
#include "check/load_order.h"
#include "check/python_claims.h"
#include "check/stack_claims.h"
#include "check/undefined_symbols.h"
#include "model/python/packages.h"

namespace kw {
namespace {

using Fault = LoadFault::Kind;

std::string stem_of(const std::string& soname) {
  return soname.substr(0, soname.find(".so"));
}

// Why the environment's installer would refuse the wheel; empty if it would not.
std::string installer_objection(const Wheel& wheel, const CheckRequest& request) {
  const WheelName& name = wheel.name();
  const auto python =
      PythonVersion::try_parse(request.site_packages->parent_path().filename().native());
  if (python && !tags_admit(name, *python)) {
    return format("the environment has Python {}, but the wheel is for {}-{}", *python,
                  join(name.python_tags, "."), join(name.abi_tags, "."));
  }
  if (!request.installer) return {};
  const InstallerFacts& facts = *request.installer;
  const std::string required = wheel.metadata().first("Requires-Python").value_or("");
  if (!Specifiers::try_parse(required).value_or(Specifiers()).contains(facts.python))
    return format("the environment has Python {}, but the wheel requires {}", facts.python,
                  required);
  const bool fits = std::ranges::any_of(name.platform_tags, [&](const std::string& text) {
    const auto tag = PlatformTag::try_parse(text);
    return tag ? tag->cpu == own_cpu_arch() && tag->installs_with(facts.glibc)
               : text == "any" || text == "linux_" + cpu_arch_name(own_cpu_arch());
  });
  if (fits) return {};
  return format("the environment has {}, but the wheel is for {}",
                facts.glibc ? format("glibc {}", *facts.glibc) : "no glibc",
                join(name.platform_tags, "."));
}

// In words that are about the member, although a library behind it may be at fault.
std::string message_of(const LoadFault& fault, const std::string& text) {
  if (fault.object->member != nullptr) return text;
  return format("it loads {}, where {}", fault.object->title(), text);
}

LoadVerdict verdict_of(const OrderedLoad& load) {
  LoadVerdict verdict;
  const auto note = [&](const std::vector<LoadFault>& faults) {
    if (faults.empty() || !verdict.fault.empty()) return;
    verdict.fault = format("{}: {}", faults.front().object->title(), faults.front().text);
  };
  note(load.attempt.faults);
  for (const Preload& preload : load.before) {
    note(preload.faults);
    verdict.after.emplace_back(preload.object->title(), preload.global);
  }
  return verdict;
}

class Environment {
 public:
  Environment(const Contents& contents, const std::vector<Load>& loads, const CheckRequest& request,
              const std::optional<PythonPackage>& torch, Findings& findings)
      : contents_(&contents),
        request_(&request),
        findings_(&findings),
        site_(*request.site_packages),
        torch_site_(torch ? torch->dist_info.parent_path() : site_),
        torch_(torch ? std::optional(torch->version) : std::nullopt),
        loader_({site_, request.python, request.installer ? request.installer->glibc : std::nullopt,
                 request.variables},
                contents.wheel.get(), contents.binaries),
        process_(process_before_import()),
        order_(contents, loads, loader_, process_,
               [this](const std::string& name) { return provider_folders(name); }) {
    // The environment tells how much room there is.
    std::erase_if(findings, [](const Finding& old) {
      return old.code == "static-tls-too-large" && old.severity == Severity::error;
    });
  }

  void check_versions() const {
    if (const auto objection = installer_objection(*contents_->wheel, *request_);
        !objection.empty())
      add(make_finding("env-python-mismatch", "", objection));
    const auto labelled = read_label(contents_->wheel->name().version).torch;
    if (torch_ && labelled && labelled->series() != torch_->series()) {
      add(make_finding(
          "env-torch-mismatch", "",
          format("the environment has torch {}, but the label says {}", *torch_, *labelled)));
    } else if (torch_ && !allows_torch(*contents_, *torch_)) {
      add(make_finding("env-torch-mismatch", "",
                       format("the environment has torch {}, which METADATA rules out", *torch_)));
    }
  }

  OrderedLoad load(const CheckedBinary& binary) { return order_.load(binary); }

  // For a binary that nothing else in the wheel needs. What it needs is judged as it loads that.
  void report(const OrderedLoad& load) {
    const LoadAttempt& attempt = load.attempt;
    for (const SharedObject* object : attempt.scope) {
      if (object->member == nullptr) continue;
      for (const Need& need : attempt.image.needs.at(object)) {
        if (need.object != nullptr) note_served(*object->member, need, load.before.empty());
      }
    }
    for (const Preload& preload : load.before) report_preload(preload, *attempt.root->member);
    for (const LoadFault& fault : attempt.faults) report_fault(fault, attempt);
  }

 private:
  void add(Finding finding) const { findings_->push_back(std::move(finding)); }

  // What `import torch` loads serves whatever is imported after it.
  ProcessImage process_before_import() {
    ProcessImage process = loader_.interpreter();
    if (!contents_->requires_package("torch") &&
        std::ranges::none_of(contents_->binaries, links_torch)) {
      return process;
    }
    for (const auto& [name, global] :
         {std::pair("libtorch_global_deps.so", true), {"libtorch_python.so", false}}) {
      const SharedObject* library = loader_.object_at(torch_site_ / "torch" / "lib" / name);
      // In torch's own wheel, these are what is being judged.
      if (library != nullptr && library->member == nullptr)
        process = loader_.open(process, *library, global).image;
    }
    return process;
  }

  std::vector<fs::path> provider_folders(const std::string& soname) const {
    std::vector<fs::path> folders;
    if (providers_of(soname, {"libtorch_cpu.so"}).empty()) return folders;
    for (const Provider* provider : contents_->providers(soname)) {
      for (const std::string& folder : provider->folders) {
        folders.push_back(site_ / folder);
        folders.push_back(torch_site_ / folder);
      }
    }
    return folders;
  }

  void note_served(const CheckedBinary& user, const Need& need, bool by_itself) {
    if (!served_.emplace(&user, need.name).second) return;
    const fs::path path = need.object->path.lexically_normal();
    const bool is_member = need.object->member != nullptr;
    const bool is_installed =
        is_within(path, site_) || path.parent_path() == site_.parent_path().parent_path();
    // What the wheel alone left in doubt turns out to be in reach.
    std::erase_if(*findings_, [&](const Finding& old) {
      if (old.member != user.member || old.cause != need.name) return false;
      return is_member
                 ? old.code == "library-unreachable" && old.severity == Severity::error && by_itself
                 : old.code == "library-missing" && is_installed;
    });
    // Two CUDA runtimes in one process load, and then do not share their state.
    if (!is_member && links_torch(user) && need.name.starts_with("libcudart."))
      report_other_major(user, need.name, loaded_names(), Severity::error);
  }

  void report_preload(const Preload& preload, const CheckedBinary& root) const {
    const LoadFault& fault = preload.cures;
    if (fault.member == nullptr) return;
    const CheckedBinary* first = preload.object->member;
    if (fault.kind == Fault::symbols) {
      const bool is_plugin = !root.is_module() && first->is_module() && !preload.global;
      add(make_finding("load-order", root.member,
                       format("it loads only after {}{}: without that, in {}, {}", first->member,
                              preload.global ? " is loaded with RTLD_GLOBAL" : "",
                              fault.object->title(), fault.text),
                       is_plugin ? Severity::note : Severity::warning)
              .caused_by(first->member));
    } else if (find_by_name(*contents_, fault.need.name) == nullptr) {
      const std::string text = format("it needs {}, and finds it only if {} is loaded first",
                                      fault.need.name, preload.object->title());
      add(make_finding("library-unreachable", fault.member->member, message_of(fault, text),
                       Severity::warning)
              .caused_by(fault.need.name));
    }
  }

  void report_fault(const LoadFault& fault, const LoadAttempt& attempt) {
    const std::string& member = fault.member->member;
    if (fault.kind == Fault::library) {
      report_absent(fault, attempt);
    } else if (fault.kind == Fault::version) {
      add(make_finding("symbol-version-missing", member, message_of(fault, fault.text))
              .caused_by(fault.need.name));
    } else if (fault.kind == Fault::static_tls) {
      add(make_finding("static-tls-too-large", member, message_of(fault, fault.text))
              .caused_by(fault.object->title()));
    } else if (fault.kind == Fault::symbols && symbols_reported_.insert(fault.member).second) {
      std::vector<const InstalledLibrary*> libraries;
      for (const SharedObject* object : attempt.scope) {
        if (object->file != nullptr) libraries.push_back(object->file);
      }
      report_undefined(*fault.member, fault.names, libraries, torch_, *findings_);
    }
  }

  bool report_other_major(const CheckedBinary& user, const std::string& needed,
                          const std::set<std::string>& present, Severity at_most) const {
    const auto major = cuda_major_of(needed);
    for (const std::string& name : present) {
      if (!major || stem_of(name) != stem_of(needed) ||
          cuda_major_of(name).value_or(*major) == *major)
        continue;
      add(make_finding(
              "env-cuda-mismatch", user.member,
              format("it was built with CUDA {} and needs {}, but the environment has CUDA {}'s {}",
                     *major, needed, *cuda_major_of(name), name),
              at_most)
              .caused_by(std::to_string(*major)));
      return true;
    }
    return false;
  }

  std::set<std::string> loaded_names() const {
    std::set<std::string> names;
    for (const auto& [name, object] : process_.by_name) names.insert(name);
    return names;
  }

  // What NVIDIA's packages put in the environment, by name.
  std::set<std::string> nvidia_packages() const {
    std::set<std::string> present = loaded_names();
    for (const fs::path& package : list_folder(torch_site_ / "nvidia")) {
      for (const fs::path& file : list_folder(package / "lib")) present.insert(file.filename());
    }
    return present;
  }

  // Whether the root is for another GPU stack, and the wheel has one for the environment's.
  bool is_one_of_several(const LoadAttempt& attempt) const {
    const CheckedBinary& root = *attempt.root->member;
    const bool lacks_stack = std::ranges::any_of(attempt.faults, [](const LoadFault& fault) {
      const auto providers = providers_of(fault.need.name);
      return !providers.empty() && providers.front()->is_gpu_stack();
    });
    return lacks_stack &&
           std::ranges::any_of(contents_->alternatives_to(root), [&](const CheckedBinary* other) {
             const auto major = linked_cuda_major(*other);
             return major && major != linked_cuda_major(root) && has_cuda(*major);
           });
  }

  bool has_cuda(unsigned major) const {
    return std::ranges::any_of(
        nvidia_packages(), [&](const std::string& name) { return cuda_major_of(name) == major; });
  }

  // The wheel alone gave a warning, as something might load the library first. Nothing does.
  bool confirm_unreachable(const LoadFault& fault) const {
    bool is_reported = false;
    for (Finding& old : *findings_) {
      if (old.code != "library-unreachable" || old.member != fault.member->member ||
          old.cause != fault.need.name) {
        continue;
      }
      is_reported = true;
      if (request_->environment_is_complete) old.severity = Severity::error;
    }
    return is_reported;
  }

  void report_absent(const LoadFault& fault, const LoadAttempt& attempt) const {
    const std::string& name = fault.need.name;
    const CheckedBinary& user = *fault.member;
    // These have their findings from the wheel alone.
    if (fault.object->member != nullptr && (is_libpython(name) || contains(name, "/"))) return;
    if (attempt.root->member->is_program() ? find_by_name(*contents_, name) != nullptr
                                           : confirm_unreachable(fault)) {
      return;
    }
    const auto providers = contents_->providers(name);
    const bool is_driver = !providers.empty() && providers.front()->kind == Provider::Kind::driver;
    const bool is_optional = is_one_of_several(attempt);
    const bool is_expected = request_->environment_is_complete && !is_driver && !is_optional;
    const Severity at_most = is_expected ? Severity::error : Severity::note;
    if (report_other_major(user, name, nvidia_packages(),
                           links_torch(user) && !is_optional ? Severity::error : at_most))
      return;
    const std::string provider = providers.empty() ? "" : providers.front()->name;
    const std::string text =
        is_driver ? format(
                        "it needs {} from {}, which is not installed here, so its symbols are not "
                        "checked",
                        name, provider)
                  : format("it needs {}{}, which the environment lacks", name,
                           provider.empty() ? "" : " from " + provider);
    add(make_finding("env-library-missing", user.member, message_of(fault, text), at_most)
            .caused_by(provider.empty() ? name : provider));
  }

  const Contents* contents_;
  const CheckRequest* request_;
  Findings* findings_;
  fs::path site_;
  fs::path torch_site_;
  std::optional<Version> torch_;
  Loader loader_;
  ProcessImage process_;
  LoadOrder order_;
  std::set<std::pair<const CheckedBinary*, std::string>> served_;
  std::set<const CheckedBinary*> symbols_reported_;
};

}  // namespace

std::optional<PythonPackage> installed_torch(const CheckRequest& request) {
  std::vector<fs::path> folders = request.import_path;
  folders.push_back(*request.site_packages);
  const InstalledPackages packages = list_packages(folders);
  return packages.contains("torch") ? std::optional(packages.at("torch")) : std::nullopt;
}

void check_environment(const Contents& contents, const std::vector<Load>& loads,
                       const CheckRequest& request, WheelReport& report) {
  const CpuArch cpu = own_cpu_arch();
  const WheelName& name = contents.wheel->name();
  const auto fits = [&](const std::string& tag) { return tag == "any" || cpu_of_tag(tag) == cpu; };
  if (std::ranges::none_of(name.platform_tags, fits)) {
    report.findings.push_back(
        make_finding("env-python-mismatch", "",
                     format("the environment is on {}, so a wheel for {} is not checked against it",
                            cpu_arch_name(cpu), name.platform_tags.front()),
                     request.environment_is_complete ? Severity::error : Severity::note));
    return;
  }
  Environment environment(contents, loads, request, installed_torch(request), report.findings);
  environment.check_versions();
  std::set<const CheckedBinary*> roots;
  for (const Load& load : loads) roots.insert(load.binaries.front());
  std::map<std::string, LoadVerdict> verdicts;
  for (const CheckedBinary& binary : contents.binaries) {
    if (binary.elf.header.e_machine != elf_machine(cpu)) continue;
    const OrderedLoad load = environment.load(binary);
    if (roots.contains(&binary)) environment.report(load);
    if (!binary.is_program()) verdicts[binary.member] = verdict_of(load);
  }
  for (LibraryReport& library : report.libraries) {
    if (verdicts.contains(library.member)) library.load = std::move(verdicts[library.member]);
  }
}

}  // namespace kw
