#include "check/loading.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "check/elf_structure.h"
#include "check/platform_claims.h"
#include "check/stack_claims.h"
#include "format/wheel/install_path.h"
#include "loader/symbols.h"
#include "model/gpu/vendor.h"

namespace kw {
namespace {

class LinkJudge {
 public:
  LinkJudge(const Contents& contents, const std::vector<Load>& loads, Findings& findings)
      : contents_(&contents), findings_(&findings) {
    for (const Load& load : loads) {
      loaded_.insert(load.binaries.begin() + 1, load.binaries.end());
    }
  }

  void judge(const LoaderLink& link) {
    if (!judged_.emplace(link.from, link.name, link.to).second) return;
    if (link.to != nullptr) {
      check_versions(link);
    } else if (contains(link.name, "/")) {
      add("library-by-path", link, "it needs " + link.name);
    } else if (is_system_library(link.name)) {
      return;
    } else if (const auto providers = contents_->providers(link.name); !providers.empty()) {
      note_provider(link, providers);
    } else if (const CheckedBinary* bundled = find_by_name(*contents_, link.name)) {
      // Once loaded, by path or for another binary, a library is found by its soname.
      const bool may_be_loaded = bundled->elf.soname == link.name &&
                                 (contents_->loads_libraries() || loaded_.contains(bundled));
      add("library-unreachable", link,
          format("it needs {}, but its run path does not lead to {}", link.name, bundled->member),
          may_be_loaded ? Severity::warning : Severity::error);
    } else if (is_libpython(link.name)) {
      add("libpython-linked", link, "it needs " + link.name);
    } else {
      check_unknown(link);
    }
  }

  void report_undeclared() const {
    if (undeclared_.empty()) return;
    std::vector<std::string> parts;
    parts.reserve(undeclared_.size());
    for (const auto& [package, library] : undeclared_)
      parts.push_back(format("{} for {}", package, library));
    findings_->push_back(
        make_finding("library-undeclared", "", "METADATA does not require " + name_some(parts)));
  }

 private:
  void add(FindingCode code, const LoaderLink& link, const std::string& message,
           Severity at_most = Severity::error) const {
    findings_->push_back(
        make_finding(code, link.from->member, message, at_most).caused_by(link.name));
  }

  void check_versions(const LoaderLink& link) const {
    const auto missing = missing_versions(link.from->elf, link.name, link.to->elf);
    if (missing.empty()) return;
    add("symbol-version-missing", link,
        format("it needs {} from {}, which lacks that", name_some(missing), link.to->member));
  }

  void note_provider(const LoaderLink& link, const std::vector<const Provider*>& providers) {
    const bool declared = std::ranges::any_of(providers, [&](const Provider* provider) {
      return provider->kind != Provider::Kind::package || contents_->installs(*provider);
    });
    // torch brings NVIDIA's libraries, so where it is linked, it is the one to require.
    if (declared || find_by_name(*contents_, link.name) != nullptr) return;
    if (links_torch(*link.from) && providers.front()->name != "torch" &&
        !contents_->requires_package("torch"))
      return;
    undeclared_.emplace(providers.front()->name, link.name);
  }

  // A run path into the folder of a package that the wheel requires may well lead to it. Some
  // packages, such as mkl, use the environment's own lib folder.
  void check_unknown(const LoaderLink& link) const {
    if (!contents_->requirements.empty() && std::ranges::count(link.folders, "lib") != 0) {
      add("library-missing", link,
          format(
              "it needs {}, and loads only if a package puts that in the environment's lib folder",
              link.name),
          Severity::warning);
      findings_->back().hint = "confirm it with --env";
      return;
    }
    for (const Requirement& requirement : contents_->requirements) {
      const std::string folder = in_site_packages(replace_all(requirement.name, "-", "_"));
      if (std::ranges::none_of(link.folders,
                               [&](const auto& path) { return is_within(path, folder); })) {
        continue;
      }
      add("library-missing", link,
          format("it needs {}, and loads only if the package {} has that", link.name,
                 requirement.name),
          Severity::warning);
      findings_->back().hint = "confirm it with --env";
      return;
    }
    add("library-missing", link,
        format("it needs {}, which is not in the wheel, on every system, or from a known package",
               link.name));
  }

  const Contents* contents_;
  Findings* findings_;
  std::set<const CheckedBinary*> loaded_;
  std::set<std::tuple<const CheckedBinary*, std::string, const CheckedBinary*>> judged_;
  std::map<std::string, std::string> undeclared_;
};

void check_bundled_driver(const CheckedBinary& binary, Findings& findings) {
  // Repair tools put a hash in the names of what they bundle: libcuda-1a2b3c4d.so.1.
  const std::string name = binary.elf.soname.value_or(file_name_of(binary.member));
  const std::string stem = name.substr(0, name.find('.'));
  const bool has_hash = stem.size() > 9 && stem[stem.size() - 9] == '-';
  const std::string plain = has_hash ? stem.substr(0, stem.size() - 9) : stem;
  if (!Vendor::with(&VendorFacts::drivers, plain).is_gpu()) return;
  findings.push_back(
      make_finding("driver-bundled", binary.member,
                   format("{}.so must be the one that comes with the user's driver", plain)));
}

void check_cxx_runtime(const CheckedBinary& binary, Findings& findings) {
  // Under the usual name, only one copy is ever loaded.
  const bool is_usual =
      matches_any({"libstdc++.so*", "libc++.so*", "libc++abi.so*"}, binary.elf.soname.value_or(""));
  if (!binary.exports_cxx_runtime || is_usual || binary.is_program()) return;
  findings.push_back(make_finding(
      "cxx-runtime-exported", binary.member,
      "it holds a C++ runtime and exports it, so it can clash with the process's libstdc++"));
}

void check_device_link(const Load& load, Findings& findings) {
  // Another library of the load may hold the device link for them all.
  if (std::ranges::any_of(load.binaries, &CheckedBinary::has_device_link)) return;
  const CheckedBinary& root = *load.binaries.front();
  if (std::ranges::none_of(root.imports, [](const Import& symbol) {
        return symbol.name.starts_with(device_link_symbol);
      })) {
    return;
  }
  findings.push_back(make_finding("device-link-missing", root.member,
                                  format("its {}* symbols are undefined", device_link_symbol)));
}

}  // namespace

void check_loading(const Contents& contents, const std::vector<Load>& loads,
                   const std::vector<std::string>& excluded, Findings& findings) {
  for (const CheckedBinary& binary : contents.binaries) {
    check_elf_structure(binary, findings);
    check_bundled_driver(binary, findings);
    check_cxx_runtime(binary, findings);
  }
  LinkJudge judge(contents, loads, findings);
  for (const Load& load : loads) {
    check_device_link(load, findings);
    for (const LoaderLink& link : load.links) {
      if (link.to != nullptr || !matches_any(excluded, link.name)) judge.judge(link);
    }
  }
  judge.report_undeclared();
}

}  // namespace kw
