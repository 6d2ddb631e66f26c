// The names in braces that stand for a cell's values in settings.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "model/plan/cell.h"
#include "model/python/requirement.h"

namespace kw {

// Values by the name between the braces.
using Placeholders = std::map<std::string, std::string>;

// Those that the plan decides.
Placeholders placeholders_of(const Cell& cell);

// What is known only once the cell has its tools and its environment.
struct CellPlaces {
  fs::path toolkit;
  fs::path native;
  fs::path python;
  fs::path site_packages;
};

Placeholders placeholders_of(const Cell& cell, const CellPlaces& places);
bool has_placeholder(std::string_view text);

// Other braces stay as they are, and so does a shell's ${name}.
std::string fill_in(std::string_view text, const Placeholders& values);
// The same, with each value quoted as one word of a shell command.
std::string fill_in_command(std::string_view command, Placeholders values);

// Throws if one is then no requirement, as for {torch} in a cell without torch.
std::vector<Requirement> fill_in_requirements(const std::vector<std::string>& texts,
                                              const Cell& cell);

// The settings that shape its wheel, filled in. Cells that differ in this cannot share one.
std::string filled_settings(const Cell& cell);

// For text in which a brace can mean nothing else.
void require_known_placeholders(std::string_view text);

}  // namespace kw
