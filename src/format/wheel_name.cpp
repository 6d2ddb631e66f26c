#include "format/wheel_name.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"

namespace kw {

WheelName WheelName::parse(std::string_view file_name) {
  const auto fail = [&](const char* cause) {
    throw Error(format("{} is not the name of a wheel", file_name), cause,
                "a wheel is named NAME-VERSION-PYTHON-ABI-PLATFORM.whl");
  };
  constexpr std::string_view suffix = ".whl";
  if (!file_name.ends_with(suffix)) fail("it does not end in .whl");
  std::vector<std::string> parts =
      split(file_name.substr(0, file_name.size() - suffix.size()), '-');
  if (parts.size() != 5 && parts.size() != 6) fail("it does not have five or six parts");
  if (std::ranges::any_of(parts, &std::string::empty)) fail("one of its parts is empty");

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
