#include "base/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <random>

#include "base/error.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/variables.h"

namespace kw {
namespace {

int descriptor_of(Stream stream) {
  return stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO;
}

// Counts characters, not colour codes or UTF-8 continuation bytes.
std::size_t visible_width(std::string_view text) {
  std::size_t width = 0;
  bool in_code = false;
  for (const char c : text) {
    if (c == '\x1b') in_code = true;
    if (!in_code && (static_cast<unsigned char>(c) & 0xC0U) != 0x80U) ++width;
    if (c == 'm') in_code = false;
  }
  return width;
}

// Opens each of our own colour codes. No wheel can hold it, as it differs from run to run.
const std::string& colour_mark() {
  static const std::string mark = format("\x1b[{}{};", std::random_device()(), getpid());
  return mark;
}

struct Character {
  char32_t code;
  std::size_t size;
};

// A byte that begins no UTF-8 sequence counts as Latin-1, as an 8-bit terminal would read it.
Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size < 2 || size > 4 || size > text.size()) return {lead, 1};
  char32_t code = lead & (0x7FU >> size);
  for (const unsigned char next : text.substr(1, size - 1)) {
    if ((next & 0xC0U) != 0x80U) return {lead, 1};
    code = (code << 6U) | (next & 0x3FU);
  }
  return {code, size};
}

// The C0 and C1 controls, and those that reorder text.
bool is_control(char32_t code) {
  return (code < 0x20 && code != '\n' && code != '\t') || (code >= 0x7F && code < 0xA0) ||
         (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string escape_controls(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const auto [code, size] = first_character(text);
    if (is_control(code)) {
      escaped += format("\\u{:04x}", static_cast<std::uint32_t>(code));
    } else {
      escaped += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return escaped;
}

std::string fit_to_show(Stream stream, std::string_view text) {
  std::string shown;
  while (true) {
    const std::string_view piece = text.substr(0, text.find(colour_mark()));
    shown += escape_controls(stream == Stream::out ? hide_url_secrets(piece) : hide_secrets(piece));
    text.remove_prefix(piece.size());
    if (!consume(text, colour_mark())) return shown;
    shown += "\x1b[";
  }
}

void print(Stream stream, std::string_view text) {
  print_verbatim(stream, fit_to_show(stream, text));
}

void print_verbatim(Stream stream, std::string_view text) {
  if (text.empty()) return;
  std::FILE* file = stream == Stream::out ? stdout : stderr;
  const bool written =
      std::fwrite(text.begin(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
  if (!written && stream == Stream::out) throw Error::system("cannot write the output", errno);
}

void print_warning(std::string_view message) {
  print(Stream::err,
        format("{} {}\n", paint("warning:", Colour::yellow, uses_colour(Stream::err)), message));
}

bool is_terminal(Stream stream) {
  return isatty(descriptor_of(stream)) != 0 && own_variable("TERM") != "dumb";
}

bool uses_colour(Stream stream) {
  return is_terminal(stream) && !own_variable("NO_COLOR");
}

std::size_t terminal_width(Stream stream) {
  winsize size{};
  if (ioctl(descriptor_of(stream), TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return 80;
  return size.ws_col;
}

std::string paint(std::string_view text, Colour colour, bool enabled) {
  if (!enabled) return std::string(text);
  constexpr const char* codes[] = {"1;31", "32", "33", "2", "1"};
  return format("{0}{1}m{2}{0}0m", colour_mark(), codes[static_cast<int>(colour)], text);
}

std::string format_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], visible_width(row[i]));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line.append(row[i]).append(widths[i] - visible_width(row[i]) + 2, ' ');
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  }
  return text;
}

}  // namespace kw
