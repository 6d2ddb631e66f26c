#include "model/python/version.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "base/error.h"
#include "base/text.h"

namespace kw {
namespace {

std::optional<std::uint64_t> take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const auto number = parse_number(digits);
  if (number) text.remove_prefix(digits.size());
  return number;
}

void skip_separator(std::string_view& text) {
  if (!text.empty() && contains(".-_", text.substr(0, 1))) text.remove_prefix(1);
}

// Takes a part such as ".post1", "-rc.2" or "dev" that is spelled with one of `words`.
std::optional<std::uint64_t> take_part(std::string_view& text,
                                       std::initializer_list<std::string_view> words) {
  std::string_view rest = text;
  skip_separator(rest);
  if (std::ranges::none_of(words, [&](std::string_view word) { return consume(rest, word); })) {
    return std::nullopt;
  }
  skip_separator(rest);
  const std::uint64_t number = take_number(rest).value_or(0);
  text = rest;
  return number;
}

std::optional<std::string> normal_local(std::string_view text) {
  std::vector<std::string> parts = split(replace_all(replace_all(text, "-", "."), "_", "."), '.');
  for (std::string& part : parts) {
    if (part.empty() ||
        part.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") != std::string::npos) {
      return std::nullopt;
    }
    if (const auto number = parse_number(part)) part = std::to_string(*number);
  }
  return join(parts, ".");
}

// Numbers sort after words.
std::vector<std::pair<std::optional<std::uint64_t>, std::string>> local_key(
    std::string_view local) {
  std::vector<std::pair<std::optional<std::uint64_t>, std::string>> key;
  for (const std::string& part : split_any(local, ".")) key.emplace_back(parse_number(part), part);
  return key;
}

}  // namespace

std::optional<Version> Version::try_parse(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  std::string_view rest = lower;
  consume(rest, "v");
  auto number = take_number(rest);
  Version version;
  if (number && consume(rest, "!")) {
    version.epoch_ = *number;
    number = take_number(rest);
  }
  if (!number) return std::nullopt;
  version.release_ = {*number};
  for (std::string_view next = rest; consume(next, ".") && (number = take_number(next));
       rest = next) {
    version.release_.push_back(*number);
  }

  if (const auto alpha = take_part(rest, {"alpha", "a"})) {
    version.pre_ = {"a", *alpha};
  } else if (const auto beta = take_part(rest, {"beta", "b"})) {
    version.pre_ = {"b", *beta};
  } else if (const auto candidate = take_part(rest, {"preview", "pre", "rc", "c"})) {
    version.pre_ = {"rc", *candidate};
  }
  // "1.0-1" is a post-release too.
  if (std::string_view next = rest; consume(next, "-")) {
    version.post_ = take_number(next);
    if (version.post_) rest = next;
  }
  if (!version.post_) version.post_ = take_part(rest, {"post", "rev", "r"});
  version.dev_ = take_part(rest, {"dev"});
  if (rest.empty()) return version;

  const auto local = consume(rest, "+") ? normal_local(rest) : std::nullopt;
  if (!local) return std::nullopt;
  version.local_ = *local;
  return version;
}

Version Version::parse(std::string_view text) {
  if (auto version = try_parse(text)) return *version;
  throw Error(format("\"{}\" is not a version", text), {}, "write it like 2.11.0 (PEP 440)");
}

std::uint64_t Version::part(std::size_t index) const {
  return index < release_.size() ? release_[index] : 0;
}

Version Version::without_local() const {
  Version version = *this;
  version.local_.clear();
  return version;
}

Version Version::base() const {
  Version version;
  version.epoch_ = epoch_;
  version.release_ = release_;
  return version;
}

std::string Version::series() const {
  return format("{}.{}", part(0), part(1));
}

std::string Version::str() const {
  std::string text = epoch_ != 0 ? format("{}!", epoch_) : "";
  for (std::size_t i = 0; i < release_.size(); ++i)
    text += format("{}{}", i > 0 ? "." : "", release_[i]);
  if (pre_) text += format("{}{}", pre_->first, pre_->second);
  if (post_) text += format(".post{}", *post_);
  if (dev_) text += format(".dev{}", *dev_);
  return local_.empty() ? text : text + "+" + local_;
}

bool Version::starts_with(const Version& prefix, std::size_t parts) const {
  for (std::size_t i = 0; i < parts; ++i) {
    if (part(i) != prefix.part(i)) return false;
  }
  return epoch_ == prefix.epoch_;
}

std::weak_ordering Version::operator<=>(const Version& other) const {
  if (epoch_ != other.epoch_) return epoch_ <=> other.epoch_;
  for (std::size_t i = 0; i < std::max(release_.size(), other.release_.size()); ++i) {
    if (part(i) != other.part(i)) return part(i) <=> other.part(i);
  }
  const auto key = [](const Version& v) {
    // 1.0.dev1 comes before every pre-release of 1.0, and 1.0 itself after them.
    const auto pre = v.pre_.value_or(std::pair(v.dev_ && !v.post_ ? "" : "z", 0));
    return std::tuple(pre, v.post_, v.dev_.value_or(std::numeric_limits<std::uint64_t>::max()),
                      local_key(v.local_));
  };
  return key(*this) <=> key(other);
}

std::optional<Specifiers> Specifiers::try_parse(std::string_view text) {
  Specifiers specifiers;
  for (const std::string& piece : split_any(trim(text), ",")) {
    std::string_view rest = trim(piece);
    Clause clause;
    for (const char* op : {"===", "==", "!=", "~=", "<=", ">=", "<", ">"}) {
      if (clause.op.empty() && consume(rest, op)) clause.op = op;
    }
    clause.text = rest = trim(rest);
    clause.wildcard = rest.ends_with(".*");
    if (clause.wildcard) rest.remove_suffix(2);
    const auto version = Version::try_parse(rest);
    if (clause.op.empty() || (!version && clause.op != "===")) return std::nullopt;
    clause.version = version.value_or(Version());
    specifiers.clauses_.push_back(std::move(clause));
  }
  return specifiers;
}

bool Specifiers::Clause::admits(const Version& candidate) const {
  const Version open = candidate.without_local();
  const std::size_t parts = version.release().size();
  if (op == "===") return candidate.str() == to_lower(text);
  if (op == "==" || op == "!=") {
    const bool equal = wildcard ? candidate.starts_with(version, parts)
                                : (version.local().empty() ? open : candidate) == version;
    return equal == (op == "==");
  }
  if (op == "~=") return open >= version && open.starts_with(version, parts - 1);
  if (op == "<=") return open <= version;
  if (op == ">=") return open >= version;
  // "<2.0" does not admit 2.0rc1, nor ">2.0" 2.0.post1.
  const bool same_base = open.base() == version.base();
  if (op == "<") {
    return open < version && !(same_base && open.is_prerelease() && !version.is_prerelease());
  }
  return open > version && !(same_base && open.is_postrelease() && !version.is_postrelease());
}

bool Specifiers::contains(const Version& version) const {
  return std::ranges::all_of(clauses_,
                             [&](const Clause& clause) { return clause.admits(version); });
}

std::string Specifiers::str() const {
  std::string text;
  for (const Clause& clause : clauses_) text += (text.empty() ? "" : ",") + clause.op + clause.text;
  return text;
}

}  // namespace kw
