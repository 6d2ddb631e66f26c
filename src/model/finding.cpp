#include "model/finding.h"

#include <map>
#include <set>
#include <span>

#include "base/secrets.h"
#include "base/terminal.h"
#include "base/text.h"

namespace kw {

std::string Finding::render(bool colour) const {
  const Colour shade = severity == Severity::error     ? Colour::red
                       : severity == Severity::warning ? Colour::yellow
                                                       : Colour::dim;
  return format("{}: {}{}\n  hint: {}\n",
                paint(format("{}[{}]", severity_name(severity), code), shade, colour),
                member.empty() ? "" : member + ": ", message, hint);
}

Finding Finding::caused_by(std::string what) && {
  cause = std::move(what);
  return std::move(*this);
}

Finding make_finding(FindingCode code, std::string member, std::string_view message,
                     Severity at_most) {
  const FindingKind& kind = code.kind();
  return {std::string(kind.code), std::max(kind.severity, at_most), std::move(member),
          hide_url_secrets(message), std::string(kind.hint)};
}

std::string_view severity_name(Severity severity) {
  if (severity == Severity::error) return "error";
  return severity == Severity::warning ? "warning" : "note";
}

std::size_t count_findings(const Findings& findings, Severity severity) {
  return std::ranges::count(findings, severity, &Finding::severity);
}

void merge_by_cause(Findings& findings) {
  std::map<std::tuple<std::string, Severity, std::string>, std::size_t> places;
  std::set<std::pair<std::size_t, std::string>> named;
  Findings merged;
  for (Finding& finding : findings) {
    const std::string& cause = finding.cause.empty() ? finding.message : finding.cause;
    const auto [place, is_new] =
        places.try_emplace({finding.code, finding.severity, cause}, merged.size());
    if (!named.emplace(place->second, finding.member).second) continue;
    if (is_new) {
      merged.push_back(std::move(finding));
    } else if (!finding.member.empty()) {
      merged[place->second].likewise.push_back(std::move(finding.member));
    }
  }
  for (Finding& finding : merged) {
    if (!finding.likewise.empty())
      finding.message += format(" (likewise {})", name_some(finding.likewise, 2));
  }
  findings = std::move(merged);
}

void sort_findings(Findings& findings) {
  std::ranges::stable_sort(findings, {}, &Finding::severity);
}

std::string name_some(const std::vector<std::string>& names, std::size_t limit) {
  if (names.size() <= limit) return join(names, ", ");
  return format("{} and {} more", join(std::span(names).first(limit), ", "), names.size() - limit);
}

std::string findings_manual() {
  std::string text =
      "# Findings\n\n"
      "<!-- Generated: kernelwheel check --list-findings > docs/findings.md -->\n\n"
      "Codes are stable. Errors fail the command, and `--strict` fails on warnings too.\n"
      "[check.md](check.md) tells how to ignore a code.\n";
  std::string_view group;
  for (const FindingKind& kind : finding_kinds) {
    if (kind.group != group) {
      group = kind.group;
      text += format("\n## {}\n\n| Code | Severity | Meaning | Hint |\n|---|---|---|---|\n", group);
    }
    text += format("| `{}` | {} | {} | {} |\n", kind.code, severity_name(kind.severity),
                   kind.meaning, replace_all(kind.hint, "*", "\\*"));
  }
  return text;
}

}  // namespace kw
