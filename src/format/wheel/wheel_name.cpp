#include "format/wheel/wheel_name.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"

namespace kw {
namespace {

constexpr std::string_view suffix = ".whl";

bool is_spelled_with(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains(marks, {&letter, 1});
  });
}

// "any (1)" and "any(1)" from browsers, "any copy 2" from file managers, and Safari's "any-2".
std::string without_copy_mark(std::string stem) {
  const std::size_t last_part = stem.rfind('-') + 1;
  stem.resize(std::min(stem.find_first_of(" (", last_part), stem.size()));
  if (last_part != 0 && parse_number(std::string_view(stem).substr(last_part)))
    stem.resize(last_part - 1);
  return stem;
}

}  // namespace

std::string published_file_name(std::string_view file_name) {
  const std::string decoded = percent_decoded(file_name);
  std::string_view name = std::string_view(decoded).substr(0, decoded.find_first_of("?#"));
  // wget and curl number a second copy after its suffix.
  if (const std::size_t dot = name.rfind('.'); parse_number(name.substr(dot + 1)))
    name = name.substr(0, dot);
  if (!name.ends_with(suffix)) return std::string(file_name);
  name.remove_suffix(suffix.size());
  // In a query's spelling, the + of a local version is a space.
  std::vector<std::string> parts = split(without_copy_mark(std::string(name)), '-');
  if (parts.size() > 1) std::ranges::replace(parts[1], ' ', '+');
  return format("{}{}", join(parts, "-"), suffix);
}

WheelName WheelName::parse(std::string_view file_name) {
  const auto fail = [&](const char* cause) {
    throw Error(format("{} is not the name of a wheel", file_name), cause,
                "a wheel is named NAME-VERSION-PYTHON-ABI-PLATFORM.whl");
  };
  if (!file_name.ends_with(suffix)) fail("it does not end in .whl");
  std::vector<std::string> parts =
      split(file_name.substr(0, file_name.size() - suffix.size()), '-');
  if (parts.size() != 5 && parts.size() != 6) fail("it does not have five or six parts");
  if (std::ranges::any_of(parts, &std::string::empty)) fail("one of its parts is empty");
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!is_spelled_with(parts[i], i == 1 ? "._+!" : i == 2 && parts.size() == 6 ? "._+" : "._"))
      fail("it has characters that no project's name, version or tag has");
  }

  WheelName name{.distribution = parts[0], .version = parts[1]};
  if (parts.size() == 6) {
    name.build = parts[2];
    if (std::isdigit(static_cast<unsigned char>(name.build[0])) == 0) {
      fail("its build tag does not start with a digit");
    }
    parts.erase(parts.begin() + 2);
  }
  name.python_tags = split(parts[2], '.');
  name.abi_tags = split(parts[3], '.');
  name.platform_tags = split(parts[4], '.');
  return name;
}

std::string WheelName::str() const {
  return format("{}-{}-{}{}-{}-{}.whl", distribution, version, build.empty() ? "" : build + "-",
                join(python_tags, "."), join(abi_tags, "."), join(platform_tags, "."));
}

std::vector<std::string> WheelName::tags() const {
  std::vector<std::string> all;
  for (const std::string& python : python_tags) {
    for (const std::string& abi : abi_tags) {
      for (const std::string& platform : platform_tags) {
        all.push_back(format("{}-{}-{}", python, abi, platform));
      }
    }
  }
  return all;
}

}  // namespace kw
