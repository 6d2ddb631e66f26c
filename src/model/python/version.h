// Package versions and version specifiers, as PEP 440 defines them.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kw {

class Version {
 public:
  Version() = default;
  static std::optional<Version> try_parse(std::string_view text);
  static Version parse(std::string_view text);

  const std::vector<std::uint64_t>& release() const { return release_; }
  // A number of the release; 0 past its end.
  std::uint64_t part(std::size_t index) const;
  // What follows the "+", normalised; empty if nothing does.
  const std::string& local() const { return local_; }
  bool is_prerelease() const { return pre_ || dev_; }
  bool is_postrelease() const { return post_.has_value(); }

  Version without_local() const;
  // The epoch and the release alone: 2.11.0 for 2.11.0rc1+cu130.
  Version base() const;
  // "2.11" for 2.11.0.
  std::string series() const;
  // The normal form.
  std::string str() const;
  // Whether the release begins with that of `prefix`, as in `==2.11.*`.
  bool starts_with(const Version& prefix, std::size_t parts) const;

  std::weak_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

 private:
  std::uint64_t epoch_ = 0;
  std::vector<std::uint64_t> release_ = {0};
  std::optional<std::pair<std::string, std::uint64_t>> pre_;
  std::optional<std::uint64_t> post_;
  std::optional<std::uint64_t> dev_;
  std::string local_;
};

// Clauses such as ">=2.9,<3", all of which must hold. Pre-releases are admitted.
class Specifiers {
 public:
  static std::optional<Specifiers> try_parse(std::string_view text);

  bool contains(const Version& version) const;
  bool empty() const { return clauses_.empty(); }
  std::string str() const;

 private:
  struct Clause {
    std::string op;
    std::string text;
    Version version;
    bool wildcard = false;

    bool admits(const Version& candidate) const;
  };
  std::vector<Clause> clauses_;
};

}  // namespace kw
