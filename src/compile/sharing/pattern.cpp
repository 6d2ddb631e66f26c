#include "compile/sharing/pattern.h"

#include <algorithm>

#include "compile/tokens.h"
#include "compile/words.h"

namespace kw::cc {

Pattern::Pattern(const Declaration& declaration, const Meaning& meaning)
    : head_(declaration.head()), is_full_specialisation_(meaning.after_template_head == 3) {
  const auto place = [&](std::size_t at, std::string_view list) {
    for (; at < head_.size() && !is_one_of(head_[at], list); ++at) {
      if (is_one_of(head_[at], "( [")) at = closing_bracket(head_, at);
    }
    return std::min(at, head_.size());
  };
  const std::size_t start = meaning.after_template_head;
  const std::size_t word = place(start, "operator {");
  if (word + 2 < head_.size() && head_[word] == "operator") {
    subject_ = {start_of_name(word + 1), word};
    parameters_ = parameters_at(std::ranges::find(head_.subspan(word + 2), "(") - head_.begin());
  } else if (!meaning.after_declarators.empty()) {
    const std::size_t end = meaning.after_declarators.front();
    subject_ = {start_of_name(end), end};
    parameters_ = parameters_at(end);
  } else {
    const std::size_t end = place(start, "{ : ;");
    subject_ = {start_of_name(end > 0 && head_[end - 1] == "final" ? end - 1 : end), end};
    is_class_ = place(start, class_keys) < end;
  }
}

// Of the qualified name that ends before `end`.
std::size_t Pattern::start_of_name(std::size_t end) const {
  while (end > 0) {
    int depth = 0;
    for (--end; end > 0 && (depth > 0 || head_[end] == ">"); --end) {
      if (is_one_of(head_[end], "> )")) ++depth;
      if (is_one_of(head_[end], "< (")) --depth;
    }
    if (end > 0 && head_[end - 1] == "~") --end;
    if (end < 2 || head_[end - 1] != "::" || !(is_name(head_[end - 2]) || head_[end - 2] == ">"))
      break;
    --end;
  }
  return end;
}

// Up to the first that has a default.
Pattern::Span Pattern::parameters_at(std::size_t open) const {
  if (open >= head_.size() || head_[open] != "(") return {};
  const std::size_t close = closing_bracket(head_, open);
  Span span{open, open};
  for (std::size_t at = open + 1; at < close; ++at) {
    if (head_[at] == "=") return span;
    if (head_[at] == ",") span.end = at;
    if (head_[at] == "<") at = closing_angle(head_, at);
  }
  return {open, close};
}

std::vector<std::string_view> Pattern::subject() const {
  std::vector<std::string_view> names;
  for (std::size_t at = subject_.start; at < subject_.end; ++at) {
    if (is_name(head_[at])) names.push_back(head_[at]);
    if (head_[at] == "<") at = closing_angle(head_, at);
  }
  return names;
}

bool Pattern::needs(std::size_t at) const {
  const auto lies_in = [&](const Span& span) { return at >= span.start && at < span.end; };
  if (!lies_in(subject_) && !lies_in(parameters_)) return false;
  const std::size_t start = lies_in(subject_) ? subject_.start : parameters_.start;
  const Tokens before = head_.subspan(start, at - start);
  const auto depth = std::ranges::count(before, "<") - std::ranges::count(before, ">");
  if (lies_in(subject_) && depth == 0) return true;
  const bool is_trait = at + 1 < head_.size() && head_[at + 1] == "<" &&
                        closing_angle(head_, at + 1) + 1 < head_.size() &&
                        head_[closing_angle(head_, at + 1) + 1] == "::";
  const bool is_operand =
      std::ranges::any_of(before, [](auto token) { return is_one_of(token, "decltype sizeof"); });
  return !is_trait && !is_operand && (is_full_specialisation_ || depth <= 1);
}

}  // namespace kw::cc
