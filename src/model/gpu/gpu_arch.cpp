#include "model/gpu/gpu_arch.h"

#include "base/error.h"
#include "base/text.h"

namespace kw {
namespace {

bool drop_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

// "90", "100", "9.0" or "10.0".
std::optional<unsigned> architecture_number(std::string_view text) {
  std::string digits(text);
  if (digits.size() >= 3 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);
  const auto number = parse_number(digits);
  if (!number || *number < 10 || *number > 999) return std::nullopt;
  return static_cast<unsigned>(*number);
}

}  // namespace

std::optional<GpuArch> GpuArch::try_parse(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  std::string_view rest = lower;
  GpuArch arch;
  if (consume(rest, "gfx")) {
    if (rest.size() < 3 || !parse_number(rest.substr(0, 1)) ||
        rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789:+-") !=
            std::string_view::npos) {
      return std::nullopt;
    }
    return GpuArch{.family = Family::amd, .target = lower};
  }
  for (const Vendor vendor : Vendor::all()) {
    const std::string& prefix = vendor->arch_prefix;
    if (vendor->sections.empty() || !consume(rest, prefix.substr(0, prefix.find('_')))) continue;
    consume(rest, "_");
    const auto number = architecture_number(rest);
    if (!number) return std::nullopt;
    return GpuArch{
        .family = Family::other, .number = *number, .target = format("{}{}", prefix, *number)};
  }
  arch.ptx = consume(rest, "compute_");
  if (!consume(rest, "sm_")) consume(rest, "sm");
  arch.ptx |= drop_suffix(rest, "+ptx") || drop_suffix(rest, "-virtual");
  drop_suffix(rest, "-real");
  if (drop_suffix(rest, "a")) {
    arch.suffix = 'a';
  } else if (drop_suffix(rest, "f")) {
    arch.suffix = 'f';
  }
  const auto number = architecture_number(rest);
  if (!number) return std::nullopt;
  arch.number = *number;
  return arch;
}

GpuArch GpuArch::parse(std::string_view text) {
  if (auto arch = try_parse(text)) return *arch;
  throw Error::usage(format("\"{}\" is not a GPU architecture", text), {},
                     "write it like 8.0, 9.0a, sm_90a, 10.0+PTX, gfx90a or mp_31");
}

std::string GpuArch::str() const {
  if (family != Family::nvidia) return name();
  return format("{}.{}{}{}", major(), minor(), std::string(suffix != 0 ? 1 : 0, suffix),
                ptx ? "+PTX" : "");
}

std::string GpuArch::name() const {
  if (family != Family::nvidia) return target;
  return format("sm_{}{}", number, std::string(suffix != 0 ? 1 : 0, suffix));
}

std::string GpuArch::for_cmake() const {
  return family != Family::nvidia ? name() : name().substr(3) + (ptx ? "" : "-real");
}

std::vector<std::string> GpuArch::options() const {
  if (family != Family::nvidia) return {"--offload-arch=" + name()};
  const std::string digits = name().substr(3);
  std::vector<std::string> words = {format("-gencode=arch=compute_{0},code=sm_{0}", digits)};
  if (ptx) words.push_back(format("-gencode=arch=compute_{0},code=compute_{0}", digits));
  return words;
}

}  // namespace kw
