// The one exception that kernelwheel throws: what went wrong, why, and what to do.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace kw {

class Error : public std::runtime_error {
 public:
  // For callers that treat some faults differently. They never look at an error's words.
  enum class Kind : std::uint8_t {
    other,
    // Its message begins with the place in the config that is at fault.
    of_value,
    // Its message begins with the name of the cell.
    of_cell,
    missing_python,
  };

  explicit Error(const std::string& message, std::string cause = {}, std::string hint = {});

  // Wrong usage or config, which exits with 2 instead of 1.
  static Error usage(const std::string& message, std::string cause = {}, std::string hint = {});
  // A failed system call; the cause is the text of `code`, an errno value.
  static Error system(const std::string& message, int code);

  // The same fault under a wider message; this one's message and cause become its cause.
  Error within(const std::string& message) const;
  Error as(Kind kind) const;
  // With `to` for each `from` in its words.
  Error replacing(const std::string& from, const std::string& to) const;

  Kind kind() const { return kind_; }
  const std::string& cause() const { return cause_; }
  const std::string& hint() const { return hint_; }
  int exit_code() const { return exit_code_; }

  // The message and the cause, as one line.
  std::string summary() const;
  // The "error:", "cause:" and "hint:" lines.
  std::string render(bool colour = false) const;

 private:
  std::string cause_;
  std::string hint_;
  int exit_code_ = 1;
  Kind kind_ = Kind::other;
};

}  // namespace kw
