// What an extension needs from the packages that it is bound to: Python, torch or tvm-ffi.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "backend/build_folder.h"
#include "backend/target.h"

namespace kw {

struct BindingParts {
  // In the wheel: "mypkg/_C.abi3.so", "mypkg/native/libops.so".
  fs::path file;
  std::vector<std::string> compile_flags;
  std::vector<std::string> link_flags;
  // The folders, below site-packages, of the libraries that it needs.
  std::vector<fs::path> run_folders;
};

class Bindings {
 public:
  Bindings(const BackendJob& job, const BuildTarget& target, const BuildFolder& folder);

  BindingParts parts_of(const Extension& extension) const;
  // "linux_x86_64".
  std::string platform() const { return facts("platform").at(0); }

 private:
  std::vector<std::string> facts(const std::string& name) const;
  fs::path steady(const std::string& package, const fs::path& folder) const;
  void add_torch(const Extension& extension, bool limited, BindingParts& parts) const;
  void add_tvm_ffi(BindingParts& parts) const;

  const BackendJob& job_;
  const BuildTarget& target_;
  const BuildFolder& folder_;
  std::multimap<std::string, std::string> facts_;
};

// The packages that the extensions are compiled against.
std::vector<std::string> binding_requirements(const std::vector<Extension>& extensions);
// The versions of those that the wheel works with.
std::vector<std::string> binding_pins(const BuildTarget& target);

}  // namespace kw
