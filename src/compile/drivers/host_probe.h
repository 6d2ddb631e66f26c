// Asks gcc or clang where it looks for headers, and which programs and files it is made of.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/variables.h"
#include "compile/drivers/invocation.h"

namespace kw::cc {

struct HostProbe {
  // In the order that they are searched. The first are only for names in quotes.
  std::vector<std::string> quote_folders;
  std::vector<std::string> folders;
  // Paths whose content, or absence, decides what the compiler does.
  std::vector<std::string> watched;
  // Folders that it chooses a part from, by what they hold.
  std::vector<std::string> listed;
  // Programs that it finds on PATH.
  std::vector<std::string> programs;
};

// As -x would name it.
std::string language_of(const fs::path& compiler, const Invocation& invocation);
// The output of `-v`, in the C locale.
HostProbe parse_host_probe(std::string_view text);
// Compiles an empty file with the options of `invocation`.
HostProbe probe_host(const fs::path& compiler, const Invocation& invocation, Variables variables);

}  // namespace kw::cc
