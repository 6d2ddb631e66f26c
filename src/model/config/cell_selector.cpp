#include "model/config/cell_selector.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "model/cpu_arch.h"
#include "model/gpu/toolkit.h"
#include "model/python/python_version.h"

namespace kw {
namespace {

struct Axes {
  PythonVersion python;
  std::optional<Version> torch;
  Toolkit toolkit;
  CpuArch cpu;
};

std::optional<Version> torch_in(std::string_view text) {
  for (const char* prefix : {"torch", "==", "-"}) consume(text, prefix);
  return Version::try_parse(text);
}

std::optional<Axes> axes_of(const std::string& name) {
  const std::vector<std::string> parts = split(name, '-');
  if (parts.size() < 3) return std::nullopt;
  const auto python = PythonVersion::try_parse(parts[0]);
  const auto toolkit = Toolkit::try_parse(parts[parts.size() - 2]);
  const auto cpu = try_parse_cpu_arch(parts.back());
  if (!python || !toolkit || !cpu) return std::nullopt;
  return Axes{*python, parts.size() > 3 ? torch_in(parts[1]) : std::nullopt, *toolkit, *cpu};
}

// "2.11" is each of its patch releases, as it is in a label.
bool names_torch(const std::string& text, const Version& torch) {
  const auto version = torch_in(text);
  return version && (*version == torch || version->str() == torch.series());
}

std::vector<std::string> spellings_of(const Axes& axes) {
  const std::string python = axes.python.str();
  const std::string toolkit = axes.toolkit.str();
  std::vector<std::string> spellings = {python,
                                        axes.python.tag(),
                                        "py" + axes.python.tag().substr(2),
                                        "python" + python,
                                        toolkit,
                                        replace_all(toolkit, "-", ""),
                                        axes.toolkit.label()};
  if (axes.toolkit.vendor.is_cuda()) spellings.push_back(axes.toolkit.version());
  for (const char* prefix : {"", "torch", "torch-"}) {
    if (axes.torch) spellings.push_back(prefix + axes.torch->str());
  }
  return spellings;
}

bool names_an_axis(std::string text, const Axes& axes) {
  text.erase(0, text.find_first_not_of('*'));
  const std::string value = text.substr(0, text.find_last_not_of('*') + 1);
  if (value.empty() || PythonVersion::try_parse(value) == axes.python ||
      Toolkit::try_parse(value) == axes.toolkit || try_parse_cpu_arch(value) == axes.cpu ||
      (axes.torch && names_torch(value, *axes.torch)))
    return true;
  return text.find_first_of("*?[") != std::string::npos &&
         std::ranges::any_of(spellings_of(axes),
                             [&](const std::string& each) { return matches_glob(text, each); });
}

// A value may have a dash of its own, as cuda-13.0 has.
bool name_axes(std::span<const std::string> parts, const Axes& axes) {
  if (parts.empty()) return true;
  if (names_an_axis(parts[0], axes) && name_axes(parts.subspan(1), axes)) return true;
  return parts.size() > 1 && names_an_axis(parts[0] + "-" + parts[1], axes) &&
         name_axes(parts.subspan(2), axes);
}

}  // namespace

bool selects(const std::string& selector, const std::string& cell_name) {
  constexpr std::size_t most_parts = 12;
  const std::string lower = replace_all(to_lower(selector), "arm64", "aarch64");
  if (matches_glob(lower, cell_name)) return true;
  const std::vector<std::string> parts = split_any(lower, "-");
  const auto axes = axes_of(cell_name);
  return axes && !parts.empty() && parts.size() <= most_parts && name_axes(parts, *axes);
}

}  // namespace kw
