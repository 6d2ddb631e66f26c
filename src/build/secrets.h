// Keeps what looks like a secret out of summaries and records.
#pragma once

#include <string>

namespace kw {

// "***" if the name suggests a secret. Otherwise the value, less the passwords of its URLs and the
// values of any NAME=VALUE in it whose name suggests one.
std::string shown_value(const std::string& name, const std::string& value);

}  // namespace kw
