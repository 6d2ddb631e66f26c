// Where a wheel's members land when it is installed, and where $ORIGIN run paths lead from there.
//
// Paths are relative to the environment's prefix, and site-packages is site_packages_path. That has
// the depth of the real folder, so a run path can climb out of it to .data/data, but not its name,
// which depends on the Python: no run path can lead into it from outside.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kw {

inline constexpr std::string_view site_packages_path = "lib/<python>/site-packages";

// "pkg/a.so" and "pkg-1.data/platlib/pkg/a.so" land in site-packages, ".data/scripts" in "bin",
// and ".data/data" at the prefix.
std::string install_path(std::string_view member);

// ".data/scripts/a" for "pkg-1.data/scripts/a", and likewise for .dist-info. Others stay as they
// are.
std::string without_version(std::string_view member);

// The path of a folder such as "torch/lib".
std::string in_site_packages(std::string_view relative);
bool is_in_site_packages(std::string_view path);

// The two halves of a member name or install path. The folder is empty at the top.
std::string folder_of(std::string_view path);
std::string file_name_of(std::string_view path);
std::string join_path(std::string_view folder, std::string_view name);

// What follows $ORIGIN or ${ORIGIN} at the start of a run path entry.
std::optional<std::string_view> after_origin(std::string_view entry);

// The folder that a run path entry of the binary installed at `binary` names. Nothing if the entry
// does not start with $ORIGIN, or leaves the prefix.
std::optional<std::string> resolve_run_path(std::string_view binary, std::string_view entry);

// The $ORIGIN entry that leads from `binary` to `folder`, if one can.
std::optional<std::string> run_path_to(std::string_view binary, std::string_view folder);

}  // namespace kw
