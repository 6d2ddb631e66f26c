#include "model/python/python_version.h"

#include "base/error.h"
#include "base/text.h"

namespace kw {

std::optional<PythonVersion> PythonVersion::try_parse(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  std::string_view rest = lower;
  for (const char* prefix : {"cpython", "python", "cp", "py", "-"}) consume(rest, prefix);
  const bool free_threaded = rest.ends_with('t');
  if (free_threaded) rest.remove_suffix(1);
  if (!consume(rest, "3")) return std::nullopt;
  consume(rest, ".");
  const std::vector<std::string> parts = split(rest, '.');
  const auto minor = parse_number(parts[0]);
  if (!minor || *minor > 99 || parts.size() > 2 || !parse_number(parts.back())) return std::nullopt;
  return PythonVersion{static_cast<unsigned>(*minor), free_threaded};
}

PythonVersion PythonVersion::parse(std::string_view text) {
  const auto version = try_parse(text);
  if (!version) {
    throw Error::usage(format("\"{}\" is not a Python version", text), {},
                       "write it like 3.12, cp312 or 3.13t; an interpreter's path goes to --env");
  }
  if (version->minor < 8 || (version->free_threaded && version->minor < 13)) {
    throw Error::usage(format("Python {} is not supported", *version),
                       "kernelwheel builds for 3.8 and later, and free-threaded from 3.13t",
                       version->minor == 1 ? "did you mean 3.10?" : "choose a newer Python");
  }
  return *version;
}

bool PythonVersion::is_allowed_by(const Specifiers& specifiers) const {
  return specifiers.contains(Version::parse(format("3.{}.0", minor))) ||
         specifiers.contains(Version::parse(format("3.{}.99", minor)));
}

std::string PythonVersion::str() const {
  return format("3.{}{}", minor, free_threaded ? "t" : "");
}

std::string PythonVersion::tag() const {
  return format("cp3{}{}", minor, free_threaded ? "t" : "");
}

}  // namespace kw
