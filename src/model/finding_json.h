// Findings in the shape that every command's --json gives them.
#pragma once

#include <nlohmann/json.hpp>

#include "model/finding.h"

namespace kw {

inline nlohmann::ordered_json findings_as_json(const Findings& findings) {
  using Json = nlohmann::ordered_json;
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"code", finding.code},
                    {"severity", severity_name(finding.severity)},
                    {"member", finding.member.empty() ? Json() : Json(finding.member)},
                    {"message", finding.message},
                    {"hint", finding.hint}});
  }
  return list;
}

}  // namespace kw
