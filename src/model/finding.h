// A finding: something wrong or notable about a wheel or a machine, as a value.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/finding_kinds.h"

namespace kw {

// A code from finding_kinds. Any other does not compile.
class FindingCode {
 public:
  consteval FindingCode(const char* code)
      : kind_(&finding_kinds.at(std::ranges::find(finding_kinds, code, &FindingKind::code) -
                                finding_kinds.begin())) {}
  const FindingKind& kind() const { return *kind_; }

 private:
  const FindingKind* kind_;
};

struct Finding {
  std::string code;
  Severity severity = Severity::error;
  // The member or file that it is about; empty for the whole.
  std::string member;
  std::string message;
  std::string hint;
  // What it has in common with others of its code that one change would cure. By default its
  // message.
  std::string cause;
  // The other members with that cause, once findings are merged.
  std::vector<std::string> likewise;

  Finding caused_by(std::string what) &&;
  // "error[code]: member: message", then the hint on a line of its own.
  std::string render(bool colour = false) const;
};

using Findings = std::vector<Finding>;

// With its kind's hint, and its kind's severity unless `at_most` is milder.
Finding make_finding(FindingCode code, std::string member, std::string_view message,
                     Severity at_most = Severity::error);

std::string_view severity_name(Severity severity);
std::size_t count_findings(const Findings& findings, Severity severity);
// Leaves one finding for each code, severity and cause, which names the others' members.
void merge_by_cause(Findings& findings);
// The gravest first, and otherwise as they were.
void sort_findings(Findings& findings);

// "a, b, c and 7 more": a list short enough for a message.
std::string name_some(const std::vector<std::string>& names, std::size_t limit = 3);

// The text of docs/findings.md.
std::string findings_manual();

}  // namespace kw
