#include "model/config/check_settings.h"

#include <algorithm>

#include "base/text.h"
#include "model/finding_kinds.h"

namespace kw {

std::vector<std::string> read_finding_codes(const Value& value) {
  std::vector<std::string> known;
  known.reserve(finding_kinds.size());
  for (const FindingKind& kind : finding_kinds) known.emplace_back(kind.code);
  std::vector<std::string> codes = value.words();
  for (const std::string& code : codes) {
    if (std::ranges::find(known, code) != known.end()) continue;
    const auto nearest = nearest_spelling(code, known);
    throw value.error(format("\"{}\" is not the code of a finding", code), {},
                      nearest ? format("did you mean {}?", *nearest)
                              : "`kernelwheel check --list-findings` lists them");
  }
  return codes;
}

void CheckSettings::read(const Value& table) {
  for (const Value& value : table.table()) {
    const std::string key = canonical_key(value.key);
    if (key == "ignore") {
      ignore = read_finding_codes(value);
    } else if (key == "short-libraries") {
      short_libraries = value.strings();
    } else if (key == "short-units") {
      short_units = value.strings();
    } else if (key == "compiles-at-run-time") {
      compiles_at_run_time = value.boolean();
    } else if (key == "pypi") {
      pypi = value.boolean();
    } else {
      throw value.unknown_key(
          {"ignore", "short-libraries", "short-units", "compiles-at-run-time", "pypi"});
    }
  }
}

}  // namespace kw
