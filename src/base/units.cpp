#include "base/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"

namespace kw {

std::optional<std::uint64_t> parse_size(std::string_view text) {
  text = trim(text);
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  double number = 0;
  const auto [end, status] = std::from_chars(digits.begin(), digits.end(), number);
  if (status != std::errc() || end != digits.end()) return std::nullopt;

  std::string unit = to_lower(trim(text.substr(digits.size())));
  if (unit.ends_with('b')) unit.pop_back();
  if (!unit.empty()) {
    const std::size_t power = std::string_view("kmgt").find(unit[0]);
    const std::string rest = unit.substr(1);
    if (power == std::string_view::npos || !(rest.empty() || rest == "i")) return std::nullopt;
    number *= std::pow(rest.empty() ? 1000.0 : 1024.0, static_cast<double>(power + 1));
  }
  if (number >= 1e19) return std::nullopt;
  return static_cast<std::uint64_t>(number);
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1000) return format("{} B", bytes);
  auto value = static_cast<double>(bytes) / 1000;
  for (const char* unit : {"kB", "MB", "GB"}) {
    if (value < 999.95) return format("{:.1f} {}", value, unit);
    value /= 1000;
  }
  return format("{:.1f} TB", value);
}

std::optional<double> parse_duration(std::string_view text) {
  struct Unit {
    const char* names;
    double seconds;
  };
  constexpr std::array<Unit, 5> units = {{{" s sec secs second seconds ", 1},
                                          {" m min mins minute minutes ", 60},
                                          {" h hr hrs hour hours ", 3600},
                                          {" d day days ", 86400},
                                          {" w week weeks ", 604800}}};
  const std::string squeezed = replace_all(to_lower(trim(text)), " ", "");
  if (squeezed == "0") return 0;
  std::optional<double> total;
  for (std::string_view rest = squeezed; !rest.empty();) {
    const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789."));
    rest.remove_prefix(digits.size());
    const std::string_view name = rest.substr(0, rest.find_first_of("0123456789."));
    rest.remove_prefix(name.size());
    const auto* unit = std::ranges::find_if(
        units, [&](const Unit& each) { return contains(each.names, format(" {} ", name)); });
    double number = 0;
    const auto [end, status] = std::from_chars(digits.begin(), digits.end(), number);
    if (status != std::errc() || end != digits.end() || unit == units.end()) return std::nullopt;
    total = total.value_or(0) + (number * unit->seconds);
  }
  return total < 1e12 ? total : std::nullopt;
}

std::string format_duration(double seconds) {
  if (seconds < 9.95) return format("{:.1f}s", seconds);
  const long whole = std::lround(seconds);
  if (whole < 60) return format("{}s", whole);
  if (whole < 3600) return format("{}m {:02}s", whole / 60, whole % 60);
  return format("{}h {:02}m", whole / 3600, whole / 60 % 60);
}

}  // namespace kw
