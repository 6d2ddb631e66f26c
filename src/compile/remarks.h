// What launchers have to tell a cell's build, whose backend may hide what they print.
//
// The folder `remarks` has a file of text for each kind, from the first compile of that kind.
#pragma once

#include <map>
#include <string>

#include "base/file.h"

namespace kw {

// A compile's GPU targets are not the cell's.
constexpr const char* targets_remark = "targets";
// A compile is for this machine's processor.
constexpr const char* native_remark = "native";

// `folder` is the cell's for the launcher. A remark that cannot be written is dropped.
void add_remark(const fs::path& folder, const char* kind, const std::string& text);
// By kind.
std::map<std::string, std::string> read_remarks(const fs::path& folder);

}  // namespace kw
