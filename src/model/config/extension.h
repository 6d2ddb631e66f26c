// A library that kernelwheel's own backend compiles: one [[tool.kernelwheel.extension]].
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/document.h"
#include "model/gpu/toolkit.h"
#include "model/python/python_version.h"
#include "model/python/version.h"

namespace kw {

enum class Binding { torch, torch_stable, tvm_ffi, python, none };

// What a rule's conditions are tested against.
struct Circumstances {
  Vendor vendor;
  std::optional<Version> torch;
};

struct ExtensionOptions {
  std::vector<std::string> sources;
  std::vector<std::string> exclude;
  std::vector<std::string> include_dirs;
  std::vector<std::string> defines;
  std::vector<std::string> libraries;
  std::vector<std::string> library_dirs;
  // One word an item, by "c", "cxx", "device", "link", or the name of a vendor's compiler.
  std::map<std::string, std::vector<std::string>> flags;
  // Such as "c++20"; empty if unset.
  std::string standard;

  void add(const ExtensionOptions& more);
  bool operator==(const ExtensionOptions&) const = default;
};

// Options, and when they apply. An empty condition always holds.
struct ExtensionRule {
  std::vector<Vendor> vendors;
  std::vector<Binding> bindings;
  Specifiers torch;
  ExtensionOptions options;
};

struct Extension {
  // Dotted: "mypkg._C".
  std::string name;
  // For messages: "pyproject.toml:12".
  std::string origin;
  Binding binding = Binding::none;
  // It is built only for these; for all if there are none.
  std::vector<Vendor> vendors;
  std::optional<PythonVersion> limited_api;
  // The oldest torch that a torch-stable library should load in.
  std::optional<Version> torch_target;
  bool translate = true;
  std::vector<ExtensionRule> rules;

  bool uses_torch() const { return binding == Binding::torch || binding == Binding::torch_stable; }
  bool is_module() const { return binding != Binding::tvm_ffi && binding != Binding::none; }
  bool is_built_for(Vendor vendor) const;
  ExtensionOptions options_for(const Circumstances& circumstances) const;
  // The rows of data/extensions.toml, which come before those.
  ExtensionOptions defaults_for(const Circumstances& circumstances) const;
  // The limited API that it keeps to, where that Python and torch have one.
  std::optional<PythonVersion> limited_api_for(const PythonVersion& python,
                                               const std::optional<Version>& torch) const;
  // Why it cannot be built against that torch.
  std::optional<std::string> torch_fault(const std::optional<Version>& torch) const;
};

std::vector<Extension> read_extensions(const Value& value);

// What one wheel of these extensions is bound to.
struct WheelReach {
  // The first two parts of its tag: "cp312-cp312", "cp310-abi3" or "py3-none".
  std::string python_tag;
  std::string abi_tag;
  // Whether it also works with later torch releases.
  bool any_torch = true;
};
WheelReach reach_of(const std::vector<Extension>& extensions, const PythonVersion& python,
                    const Circumstances& circumstances);

}  // namespace kw
