// The names in braces that stand for a cell's values in images' names and in commands.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "model/plan/cell.h"

namespace kw {

// Values by the name between the braces.
using Placeholders = std::map<std::string, std::string>;

// cell, python, python-tag, torch, toolkit, toolkit-version and cpu-arch.
Placeholders placeholders_of(const Cell& cell);

// Other braces stay as they are, and so does a shell's ${name}.
std::string fill_in(std::string_view text, const Placeholders& values);
// The same, with each value quoted as one word of a shell command.
std::string fill_in_command(std::string_view command, Placeholders values);

// For text in which a brace can mean nothing else.
void require_known_placeholders(std::string_view text);

}  // namespace kw
