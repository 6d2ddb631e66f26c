#include "compile/sharing/unit_text.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "compile/drivers/line_markers.h"
#include "compile/tokens.h"

namespace kw::cc {
namespace {

std::uint32_t count_newlines(std::string_view text) {
  return static_cast<std::uint32_t>(std::ranges::count(text, '\n'));
}

class TextWriter {
 public:
  TextWriter(std::string preamble, const std::vector<Inclusion>& inclusions)
      : text_(std::move(preamble)), inclusions_(inclusions) {}

  // `part` lies in `line`.
  void add(const TextLine& line, std::string_view part) {
    const std::string_view before(line.text.begin(), part.begin());
    const std::uint32_t number = line.number + count_newlines(before);
    if (&line == last_ && number == number_) {
      text_ += ' ';
    } else {
      move_to(line, number);
      if (before.find_first_not_of(" \t") == std::string_view::npos) text_ += before;
    }
    text_ += part;
    number_ += count_newlines(part);
    last_ = &line;
  }

  void append(std::string_view text) { text_ += text; }

  std::string finish() {
    leave_header();
    return std::move(text_ += '\n');
  }

 private:
  void mark(std::uint32_t number, std::string_view path, std::string_view step = {},
            std::string_view flags = {}) {
    text_ += format("\n# {} \"{}\"{}{}", number, path, step, flags);
  }

  void leave_header() {
    if (header_ != nullptr) mark(header_->source_line + 1, header_->source_path, " 2");
    header_ = nullptr;
  }

  void move_to(const TextLine& line, std::uint32_t number) {
    const Inclusion* header = line.inclusion == 0 ? nullptr : &inclusions_[line.inclusion];
    const bool same_directive = header == nullptr || header_ == nullptr
                                    ? header == header_
                                    : header->source_line == header_->source_line &&
                                          header->source_path == header_->source_path;
    if (!same_directive) {
      leave_header();
      if (header != nullptr) {
        mark(header->source_line, header->source_path);
        mark(1, line.path, " 1", line.system_flags);
      }
      header_ = header;
    }
    const bool is_near = same_directive && last_ != nullptr && last_->path == line.path &&
                         last_->system_flags == line.system_flags && number > number_ &&
                         number - number_ <= 8;
    if (!is_near) mark(number, line.path, {}, line.system_flags);
    text_.append(is_near ? number - number_ : 1, '\n');
    number_ = number;
  }

  std::string text_;
  const std::vector<Inclusion>& inclusions_;
  const Inclusion* header_ = nullptr;
  const TextLine* last_ = nullptr;
  std::uint32_t number_ = 0;
};

}  // namespace

UnitText::UnitText(std::string_view text) : inclusions_(1) {
  tokens_.reserve(text.size() / 5);
  TextLine next;
  // The last directive, until it is known whether its file is entered, and its place.
  TextLine pending;
  const auto settle_pending = [&] {
    if (!pending.text.empty()) inclusions_[pending.inclusion].skipped.push_back(pending.text);
    pending = {};
  };
  while (!text.empty()) {
    next.text = take_line(text);
    if (const auto marker = parse_marker(next.text)) {
      if (preamble_.empty()) {
        inclusions_[0].path = marker->path;
        preamble_ = next.text;
      } else if (lines_.empty() && marker->path.ends_with("//")) {
        preamble_.append("\n").append(next.text);
      }
      if (marker->enters) {
        Inclusion entered{marker->path, next.inclusion, std::exchange(pending, {}).text};
        const Inclusion& parent = inclusions_[next.inclusion];
        entered.source_path = next.inclusion == 0 ? next.path : parent.source_path;
        entered.source_line = next.inclusion == 0 ? next.number : parent.source_line;
        entered.is_system = !marker->system_flags.empty();
        next.inclusion = static_cast<std::uint32_t>(inclusions_.size());
        inclusions_.push_back(std::move(entered));
      } else if (marker->returns) {
        settle_pending();
        next.inclusion = static_cast<std::uint32_t>(inclusions_[next.inclusion].parent);
      }
      next.path = marker->path;
      next.number = marker->number;
      next.system_flags = marker->system_flags;
      continue;
    }
    const std::size_t before = tokens_.size();
    if (is_include_line(next.text)) {
      settle_pending();
      pending = next;
    } else if (const std::string_view line = trim(next.text); line.starts_with('#')) {
      tokens_.push_back(line);
    } else {
      for (std::string_view rest = line, token; !(token = take_token(rest)).empty();) {
        tokens_.push_back(token);
      }
    }
    if (tokens_.size() > before) lines_.push_back(next);
    next.number += 1 + count_newlines(next.text);
  }
  settle_pending();
}

const TextLine& UnitText::line_of(std::string_view token) const {
  const auto start = [](const TextLine& line) { return line.text.begin(); };
  return *std::prev(std::ranges::upper_bound(lines_, token.begin(), {}, start));
}

std::string UnitText::write(const std::vector<Excerpt>& excerpts) const {
  TextWriter writer(preamble_, inclusions_);
  for (const auto& [tokens, ending] : excerpts) {
    for (const TextLine& line : std::span(&line_of(tokens.front()), &line_of(tokens.back()) + 1)) {
      writer.add(line, {std::max(line.text.begin(), tokens.front().begin()),
                        std::min(line.text.end(), tokens.back().end())});
    }
    writer.append(ending);
  }
  return writer.finish();
}

}  // namespace kw::cc
