#include "base/error.h"

#include <cerrno>
#include <system_error>

#include "base/terminal.h"
#include "base/text.h"

namespace kw {

Error::Error(const std::string& message, std::string cause, std::string hint)
    : std::runtime_error(message), cause_(std::move(cause)), hint_(std::move(hint)) {}

Error Error::usage(const std::string& message, std::string cause, std::string hint) {
  Error error(message, std::move(cause), std::move(hint));
  error.exit_code_ = 2;
  return error;
}

Error Error::system(const std::string& message, int code) {
  std::string hint;
  if (code == ENOSPC || code == EDQUOT) hint = "free some disk space, or use another disk";
  if (code == EACCES || code == EROFS) hint = "check the permissions, or use another folder";
  if (code == ENOENT) hint = "check the path";
  return Error(message, std::generic_category().message(code), hint);
}

std::string Error::summary() const {
  return cause_.empty() ? what() : format("{}: {}", what(), cause_);
}

Error Error::within(const std::string& message) const {
  Error error(message, summary(), hint_);
  error.exit_code_ = exit_code_;
  return error;
}

Error Error::as(Kind kind) const {
  Error error = *this;
  error.kind_ = kind;
  return error;
}

Error Error::replacing(const std::string& from, const std::string& to) const {
  Error error(replace_all(what(), from, to), replace_all(cause_, from, to),
              replace_all(hint_, from, to));
  error.exit_code_ = exit_code_;
  return error;
}

std::string Error::render(bool colour) const {
  std::string text = format("{} {}\n", paint("error:", Colour::red, colour), what());
  if (!cause_.empty()) text += format("  cause: {}\n", replace_all(cause_, "\n", "\n         "));
  if (!hint_.empty()) text += format("  hint: {}\n", hint_);
  return text;
}

}  // namespace kw
