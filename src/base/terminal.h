// Writing to stdout and stderr: colour, width and aligned tables.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kw {

enum class Stream { out, err };
enum class Colour { red, green, yellow, dim, bold };

// Writes at once and in one piece, so that threads don't interleave. The text goes through
// fit_to_show().
void print(Stream stream, std::string_view text);
// For what must pass unchanged, such as a compiler's own output.
void print_verbatim(Stream stream, std::string_view text);

// Without secrets, and with paint()'s colours as its only control codes. Scripts read stdout, so
// there only the secrets of URLs are hidden.
std::string fit_to_show(Stream stream, std::string_view text);
// Writes each character that could steer a terminal as JSON would, like \u001b. Tabs and line
// feeds stay.
std::string escape_controls(std::string_view text);

// A "warning:" line on stderr.
void print_warning(std::string_view message);

// Whether the stream is a terminal that can move its cursor.
bool is_terminal(Stream stream);
// On a terminal, unless NO_COLOR is set.
bool uses_colour(Stream stream);
std::size_t terminal_width(Stream stream);
// Only print() and fit_to_show() turn the result into a real colour.
std::string paint(std::string_view text, Colour colour, bool enabled);

// Left-aligned columns, two spaces apart. Cells may be painted.
std::string format_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace kw
