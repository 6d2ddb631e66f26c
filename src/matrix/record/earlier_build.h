// What from-record takes from an earlier build's record, to build the cell with the same again.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/plan/cell.h"
#include "toolchain/provide/toolchain_store.h"

namespace kw {

struct EarlierBuild {
  std::string cell;
  ToolchainPins toolchain;
  // Versions, by the tool's or the package's name.
  std::map<std::string, std::string> tools;
  std::map<std::string, std::string> packages;
  // Digests.
  std::map<std::string, std::string> inputs;

  // "setuptools==80.9.0", for each package.
  std::vector<std::string> constraints() const;
  // What could not be made the same, a sentence each.
  std::vector<std::string> differences(const std::map<std::string, std::string>& tools_now,
                                       const std::map<std::string, std::string>& inputs_now) const;
};

// Nothing without from-record. One record is returned even if it is of another cell.
std::optional<EarlierBuild> read_earlier_build(const Cell& cell);

}  // namespace kw
