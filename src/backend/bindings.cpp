#include "backend/bindings.h"

#include <algorithm>
#include <set>

#include "base/embedded.h"
#include "base/process.h"
#include "base/sha256.h"
#include "base/text.h"

namespace kw {
namespace {

constexpr const char* tvm_ffi_package = "apache-tvm-ffi";

const Value& extension_facts() {
  static const Value table = embedded_table("data/extensions.toml");
  return table;
}

std::string tvm_ffi_requirement() {
  return format("{}>={}", tvm_ffi_package, extension_facts().at("oldest-tvm-ffi").string());
}

std::string ask_python(const BackendJob& job, const BuildTarget& target, const char* topic) {
  const ProcessResult result =
      job.host.run({.argv = {target.python.executable, "-B", "-c",
                             std::string(embedded_file("src/backend/binding_probe.py")), topic}});
  if (result.ok()) return result.out;
  throw Error(format("{} cannot tell about {}", target.python.executable, topic),
              split(trim(result.err), '\n').back(), "reinstall that package");
}

// Importing torch takes seconds, so its answer is kept.
std::string torch_abi(const BackendJob& job, const BuildTarget& target, const BuildFolder& folder) {
  const fs::path kept =
      folder.path() / "packages" /
      ("torch-abi-" +
       sha256(describe_packages({*target.packages.find("torch")})).hex().substr(0, 12));
  if (!is_file(kept)) write_file(kept, ask_python(job, target, "torch"));
  return read_file(kept);
}

void require_tvm_ffi(const BuildTarget& target) {
  const auto found = target.packages.find(tvm_ffi_package);
  const bool missing = found == target.packages.end();
  if (!missing &&
      Requirement::try_parse(tvm_ffi_requirement())->specifiers.contains(found->second.version)) {
    return;
  }
  throw Error(format("the binding tvm-ffi needs {}", tvm_ffi_requirement()),
              missing ? "it is not installed" : format("{} is installed", found->second.version),
              format("install it for {}", target.python.executable));
}

}  // namespace

Bindings::Bindings(const BackendJob& job, const BuildTarget& target, const BuildFolder& folder)
    : job_(job), target_(target), folder_(folder) {
  const bool wants_tvm_ffi =
      std::ranges::any_of(target.settings.backend.extensions(), [&](const Extension& extension) {
        return extension.binding == Binding::tvm_ffi &&
               extension.is_built_for(target.circumstances().vendor);
      });
  if (wants_tvm_ffi) require_tvm_ffi(target);
  std::string text = ask_python(job, target, wants_tvm_ffi ? "tvm_ffi" : "itself");
  const Version plain = Version::parse(extension_facts().at("since").at("plain-abi").string());
  if (target.torch && target.torch->version.base() < plain) text += torch_abi(job, target, folder);
  for (const std::string& line : split_lines(text)) {
    const std::size_t equals = line.find('=');
    if (equals != std::string::npos)
      facts_.emplace(line.substr(0, equals), line.substr(equals + 1));
  }
}

std::vector<std::string> Bindings::facts(const std::string& name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : facts_) {
    if (key == name) values.push_back(value);
  }
  return values;
}

// An isolated build installs its packages in a new place each time. Behind a link that is named for
// their contents, the commands stay the same, and so the compile cache knows them.
fs::path Bindings::steady(const std::string& package, const fs::path& folder) const {
  // In a cell, the launcher does that itself.
  if (job_.host.get(backend_launcher_variable)) return folder;
  const PythonPackage& installed = target_.packages.at(package);
  const fs::path site = installed.dist_info.parent_path();
  const auto record = try_read_file(installed.dist_info / "RECORD");
  if (!record || !is_within(folder, site) || folder == site) return folder;
  const fs::path below = folder.lexically_relative(site);
  const std::string top = *below.begin();
  Sha256 hash;
  for (const std::string& row : split_lines(*record)) {
    if (row.starts_with(top + "/") && !contains(row, ".pyc,")) hash.field(row);
  }
  const fs::path parent = fs::path("packages") / hash.digest().hex().substr(0, 12);
  folder_.link(parent / top, site / top);
  return parent / below;
}

void Bindings::add_torch(const Extension& extension, bool limited, BindingParts& parts) const {
  const fs::path torch = steady("torch", target_.torch->site_packages / "torch");
  std::vector<std::string>& flags = parts.compile_flags;
  flags.insert(flags.end(),
               {"-DTORCH_EXTENSION_NAME=" + split(extension.name, '.').back(), "-isystem",
                torch / "include", "-isystem", torch / "include/torch/csrc/api/include"});
  for (const std::string& define : facts("torch_define")) flags.push_back("-D" + define);
  parts.link_flags.push_back(format("-L{}", torch / "lib"));
  parts.run_folders.emplace_back("torch/lib");
  if (extension.binding == Binding::torch_stable) {
    const Version version = extension.torch_target.value_or(target_.torch->version);
    flags.push_back(format("-DTORCH_TARGET_VERSION=0x{:02x}{:02x}000000000000", version.part(0),
                           version.part(1)));
  } else if (!limited) {
    parts.link_flags.emplace_back("-ltorch_python");
  }
}

void Bindings::add_tvm_ffi(BindingParts& parts) const {
  for (const std::string& folder : facts("tvm_ffi_include"))
    parts.compile_flags.insert(parts.compile_flags.end(),
                               {"-isystem", steady(tvm_ffi_package, folder)});
  const fs::path libraries = fs::path(facts("tvm_ffi_library").at(0)).parent_path();
  parts.link_flags.push_back(format("-L{}", steady(tvm_ffi_package, libraries)));
  const fs::path site = target_.packages.at(tvm_ffi_package).dist_info.parent_path();
  parts.run_folders.push_back(is_within(libraries, site) ? libraries.lexically_relative(site)
                                                         : "tvm_ffi/lib");
}

BindingParts Bindings::parts_of(const Extension& extension) const {
  BindingParts parts{.file = replace_all(extension.name, ".", "/")};
  if (!extension.is_module()) {
    parts.file.replace_filename(format("lib{}.so", parts.file.filename()));
    if (extension.binding == Binding::tvm_ffi) add_tvm_ffi(parts);
    return parts;
  }
  const auto limited =
      extension.limited_api_for(target_.python.version, target_.circumstances().torch);
  if (extension.limited_api && !limited) {
    tell_builder(
        format("{} is built for this Python alone: the limited API of {} is not available "
               "with this Python or this torch",
               extension.name, *extension.limited_api));
  }
  parts.file += limited ? ".abi3.so" : facts("suffix").at(0);
  if (limited)
    parts.compile_flags.push_back(format("-DPy_LIMITED_API=0x03{:02X}0000", limited->minor));
  if (!target_.python.has_headers()) {
    throw Error(format("{} has no headers", target_.python.executable),
                format("there is no Python.h in {}", target_.python.include),
                "install this Python's -dev package");
  }
  parts.compile_flags.push_back(format("-I{}", target_.python.include));
  if (extension.uses_torch()) add_torch(extension, limited.has_value(), parts);
  return parts;
}

std::vector<std::string> binding_requirements(const std::vector<Extension>& extensions) {
  std::set<std::string> requirements;
  for (const Extension& extension : extensions) {
    if (extension.uses_torch()) requirements.insert("torch");
    if (extension.binding == Binding::tvm_ffi) requirements.insert(tvm_ffi_requirement());
  }
  return {requirements.begin(), requirements.end()};
}

std::vector<std::string> binding_pins(const BuildTarget& target) {
  std::set<std::string> pins;
  for (const Extension& extension : target.settings.backend.extensions()) {
    if (!extension.is_built_for(target.circumstances().vendor)) continue;
    if (extension.binding == Binding::torch) {
      pins.insert(format("torch=={}.*", target.torch->version.series()));
    } else if (extension.binding == Binding::torch_stable) {
      pins.insert("torch>=" + extension.torch_target.value_or(target.torch->version).series());
    } else if (extension.binding == Binding::tvm_ffi) {
      require_tvm_ffi(target);
      pins.insert(format("{}>={}", tvm_ffi_package,
                         target.packages.at(tvm_ffi_package).version.without_local()));
    }
  }
  return {pins.begin(), pins.end()};
}

}  // namespace kw
