#include "check/names.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <tuple>

#include "base/text.h"

namespace kw {
namespace {

constexpr std::string_view long_string =
    "std::basic_string<char,std::char_traits<char>,std::allocator<char>>";

// The demangler refuses very long names, which CUTLASS makes. Their first parts say enough.
std::string leading_names(std::string_view symbol) {
  std::string_view rest = symbol;
  if (!consume(rest, "_ZN") && !consume(rest, "_Z")) return std::string(symbol);
  std::vector<std::string_view> names;
  for (;;) {
    const auto digits = rest.substr(0, rest.find_first_not_of("0123456789"));
    const auto length = parse_number(digits);
    if (!length || *length > rest.size() - digits.size()) break;
    names.push_back(rest.substr(digits.size(), *length));
    rest.remove_prefix(digits.size() + *length);
  }
  return names.empty() ? std::string(symbol) : join(names, "::");
}

auto target_key(std::string_view target) {
  const auto digits_at = std::min(target.find_first_of("0123456789"), target.size());
  const auto prefix = target.substr(0, digits_at);
  const auto rest = target.substr(digits_at);
  // A shorter number is a smaller one, and gfx90a has a letter among its digits.
  const auto length = prefix == "gfx" ? rest.substr(0, rest.find_first_of(":-")).size()
                                      : rest.substr(0, rest.find_first_not_of("0123456789")).size();
  return std::tuple(prefix != "sm_", prefix, length, rest);
}

}  // namespace

std::string demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : symbol;
}

std::string function_name(const std::string& symbol) {
  const std::string text = replace_all(demangle(symbol), "(anonymous namespace)::", "");
  if (text == symbol) return leading_names(symbol);
  std::string name;
  int depth = 0;
  for (const char letter : text) {
    if (letter == '(' && depth == 0) break;
    depth += letter == '<' ? 1 : 0;
    if (depth == 0) name += letter;
    depth -= letter == '>' && depth > 0 ? 1 : 0;
  }
  return name.substr(name.rfind(' ') + 1);
}

StringAbi string_abi(const std::string& symbol) {
  if (contains(symbol, "__cxx11") || contains(symbol, "B5cxx11")) return StringAbi::cxx11;
  if (!contains(symbol, "Ss")) return StringAbi::neither;
  // "Ss" may also be part of a name, which only the demangler can tell.
  const std::string text =
      replace_all(replace_all(demangle(symbol), " ", ""), long_string, "std::string");
  return contains(replace_all(text, "std::string_view", ""), "std::string") ? StringAbi::old_abi
                                                                            : StringAbi::neither;
}

std::string abi_neutral_name(const std::string& symbol) {
  std::string text = demangle(symbol);
  for (const char* noise : {" ", "__cxx11::", "[abi:cxx11]"}) text = replace_all(text, noise, "");
  return replace_all(text, long_string, "std::string");
}

std::string unit_name(const DeviceUnit& unit) {
  if (!unit.source.empty()) return unit.source;
  return unit.kernel.empty() ? format("the unit at {:#x}", unit.offset)
                             : function_name(unit.kernel);
}

std::vector<std::string> kernel_targets(const DeviceCode& code) {
  std::vector<std::string> targets;
  for (const DeviceUnit& unit : code.units) {
    for (const DeviceImage& image : unit.images) {
      if (image.has_kernels && std::ranges::count(targets, image.target) == 0) {
        targets.push_back(image.target);
      }
    }
  }
  std::ranges::sort(targets, target_precedes);
  return targets;
}

bool target_precedes(const std::string& left, const std::string& right) {
  return target_key(left) < target_key(right);
}

}  // namespace kw
