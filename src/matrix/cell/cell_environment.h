// The Python environment that a cell is built or tested in: one that uv makes, or that of --env.
#pragma once

#include "matrix/cell/cell_tools.h"
#include "matrix/record/build_record.h"
#include "model/plan/placeholders.h"
#include "toolchain/python/environment.h"

namespace kw {

class CellEnvironment {
 public:
  // The caller holds a lock on `folder`. Throws if its torch is not sound.
  CellEnvironment(const EquippedCell& equipped, const fs::path& folder,
                  std::vector<std::string> requirements, const Log& log);
  CellEnvironment(const CellEnvironment&) = delete;
  CellEnvironment& operator=(const CellEnvironment&) = delete;

  // Nullptr with --env, whose environment must stay as it is.
  Environment* made() { return environment_ ? &*environment_ : nullptr; }
  const Interpreter& interpreter() const { return interpreter_; }
  // Holds torch, if the cell has it.
  const fs::path& site_packages() const { return site_packages_; }
  // The pins of torch's that torch-overrides has broken.
  const std::vector<Requirement>& broken_pins() const { return broken_pins_; }
  CellPlaces places(const fs::path& toolkit) const;

  void add_backend_requirements(const std::vector<std::string>& requirements);
  void describe(BuildRecord& record) const;

 private:
  void examine_packages();

  const EquippedCell& equipped_;
  const Cell& cell_;
  const std::vector<Requirement> overrides_;
  std::optional<Uv> uv_;
  std::optional<Environment> environment_;
  Interpreter interpreter_;
  InstalledPackages packages_;
  fs::path site_packages_;
  std::string torch_cuda_;
  std::vector<Requirement> broken_pins_;
};

}  // namespace kw
