#include "model/gpu/label.h"

#include "base/error.h"
#include "base/text.h"

namespace kw {

std::string expand_label(const std::string& pattern, const Toolkit& toolkit,
                         const std::optional<Version>& torch) {
  std::string label = replace_all(pattern, "{toolkit}", toolkit.label());
  if (!torch) label = replace_all(label, "torch{torch}", "");
  label = replace_all(label, "{torch}", torch ? torch->series() : "");
  if (label.starts_with('+')) label.erase(0, 1);
  label = join(split_any(label, ".-_"), ".");
  if (label.empty()) return label;
  const auto version = Version::try_parse("0+" + label);
  if (!version) {
    throw Error::usage(format("\"{}\" is not a valid label", pattern),
                       "a local version holds only letters, digits and dots",
                       "the placeholders are {toolkit} and {torch}");
  }
  return version->local();
}

}  // namespace kw
