#include "check/undefined_symbols.h"

#include <algorithm>

#include "base/text.h"
#include "check/names.h"
#include "format/elf/elf_symbols.h"

namespace kw {
namespace {

using Names = std::vector<std::string>;
using Libraries = std::vector<const InstalledLibrary*>;

constexpr std::size_t most_symbols = 10;

// Takes out of `missing` those that a library has for the other string ABI, and returns that
// library.
const InstalledLibrary* take_other_abi(Names& missing, const Libraries& libraries, Names& taken) {
  std::map<std::string, std::string> by_neutral_name;
  for (const std::string& name : missing) {
    if (name.starts_with("_Z")) by_neutral_name[abi_neutral_name(name)] = name;
  }
  const InstalledLibrary* owner = nullptr;
  for (const InstalledLibrary* library : libraries) {
    // libstdc++ has both ABIs.
    if (by_neutral_name.empty() || library->elf.soname.value_or("").starts_with("libstdc++"))
      continue;
    for_each_dynamic_symbol(FileSource(library->path), library->elf, [&](const ElfSymbol& symbol) {
      if (!symbol.defined || !symbol.name.starts_with("_Z")) return;
      const std::string name(symbol.name);
      // A function that only returns a string has no mark of the old ABI.
      const bool may_differ = contains(name, "cxx11") || contains(name, "Ss") || name.size() < 128;
      const auto match =
          may_differ ? by_neutral_name.find(abi_neutral_name(name)) : by_neutral_name.end();
      if (match == by_neutral_name.end() ||
          contains(name, "cxx11") == contains(match->second, "cxx11"))
        return;
      owner = library;
      taken.push_back(match->second);
      std::erase(missing, match->second);
      by_neutral_name.erase(match);
    });
  }
  return owner;
}

void report_missing(const CheckedBinary& binary, const Names& missing,
                    const std::optional<Version>& torch, Findings& findings) {
  Names readable = collect(missing, demangle);
  std::ranges::sort(readable);
  const std::size_t count = readable.size();
  readable.resize(std::min(count, most_symbols));

  const auto all = [&](const auto& test) { return std::ranges::all_of(missing, test); };
  std::string cause;
  std::string hint;
  if (torch && std::ranges::any_of(missing, is_from_torch)) {
    cause = format("it was probably built against another torch than {}: ", *torch);
    hint = format("build it against torch {}, or install the torch that it was built for", *torch);
  } else if (all([](const std::string& name) { return is_python_symbol(name); })) {
    cause = "it was probably built for another Python: ";
  } else if (all([](const std::string& name) {
               return name.starts_with("cu") || name.starts_with("__cuda");
             })) {
    cause =
        "it was probably built with a newer CUDA than the environment's, or does not link CUDA: ";
  }
  findings.push_back(
      make_finding(
          "symbol-undefined", binary.member,
          format("{}nothing defines {}{}", cause, join(readable, "; "),
                 count > most_symbols ? format("; and {} more", count - most_symbols) : ""))
          .caused_by(cause));
  if (!hint.empty()) findings.back().hint = hint;
}

}  // namespace

void report_undefined(const CheckedBinary& binary, Names missing, const Libraries& libraries,
                      const std::optional<Version>& torch, Findings& findings) {
  // They have a finding of their own.
  std::erase_if(missing,
                [](const std::string& name) { return name.starts_with(device_link_symbol); });
  Names other_abi;
  if (const InstalledLibrary* owner = take_other_abi(missing, libraries, other_abi)) {
    const bool is_new = contains(other_abi.front(), "cxx11");
    // The guess from the metadata alone gives way to this.
    std::erase_if(findings, [&](const Finding& old) {
      return old.code == "cxx-abi-mismatch" && old.member == binary.member;
    });
    findings.push_back(make_finding(
        "cxx-abi-mismatch", binary.member,
        format("it was built with the {} C++ string ABI, but {} with the {} one",
               is_new ? "C++11" : "old", owner->path.filename(), is_new ? "old" : "C++11")));
    findings.back().hint = format("build it with -D_GLIBCXX_USE_CXX11_ABI={}", is_new ? 0 : 1);
    // Types that hold strings are spelled differently too, in ways that are not matched above.
    std::erase_if(missing,
                  [](const std::string& name) { return string_abi(name) != StringAbi::neither; });
  }
  if (!missing.empty()) report_missing(binary, missing, torch, findings);
}

}  // namespace kw
