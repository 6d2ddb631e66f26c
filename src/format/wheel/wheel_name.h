// A wheel's file name: {distribution}-{version}(-{build})?-{python}-{abi}-{platform}.whl.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kw {

struct WheelName {
  // Both as they are spelled in the name.
  std::string distribution;
  std::string version;
  std::string build;  // empty if there is none
  std::vector<std::string> python_tags;
  std::vector<std::string> abi_tags;
  std::vector<std::string> platform_tags;

  // Throws Error if `file_name` is not a wheel's.
  static WheelName parse(std::string_view file_name);

  std::string str() const;
  // Every python-abi-platform combination, as the WHEEL file lists them.
  std::vector<std::string> tags() const;
  bool is_pure() const { return platform_tags == std::vector<std::string>{"any"}; }
};

// The name that a file was published under, without what a download adds: escapes such as %2B, a
// URL's query, or the number of a second copy.
std::string published_file_name(std::string_view file_name);

}  // namespace kw
