// Who provides a library that a wheel should not bundle: the table in data/providers.toml.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/python/requirement.h"

namespace kw {

struct Provider {
  enum class Kind { driver, toolkit, package };

  std::string name;  // for messages: "the NVIDIA driver", "torch"
  Kind kind = Kind::package;
  std::vector<std::string> libraries;  // globs
  std::vector<std::string> folders;    // below site-packages
  std::vector<std::string> packages;   // canonical names; any one installs the libraries
  std::optional<int> cuda_major;
  std::optional<std::string> beside;
  // It must match the kernel's module, so no copy in a wheel can work.
  bool matches_kernel = false;
  // It belongs to a network, not to a GPU.
  bool is_fabric = false;

  // The versions of torch that install it, where `packages` has torch.
  Specifiers torch;

  // Whether it comes with each release of torch that the wheel's requirements allow.
  bool comes_with_torch(const std::vector<Requirement>& requirements) const;
  bool is_gpu_stack() const { return kind != Kind::driver && !is_fabric; }
};

// `linked` is every library that the wheel's binaries need. It decides between rows where CUDA
// versions share a library name; if it cannot, all of them are returned.
std::vector<const Provider*> providers_of(const std::string& soname,
                                          const std::set<std::string>& linked = {});

// The CUDA major version that a library's name implies, as 12 for libcufft.so.11.
std::optional<int> cuda_major_of(const std::string& soname);

// libpython3.12.so.1.0 and its kin, whose symbols the running interpreter provides.
bool is_libpython(const std::string& soname);

}  // namespace kw
