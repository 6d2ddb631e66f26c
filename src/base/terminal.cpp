#include "base/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "base/error.h"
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

}  // namespace

void print(Stream stream, std::string_view text) {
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
  return format("\x1b[{}m{}\x1b[0m", codes[static_cast<int>(colour)], text);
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
