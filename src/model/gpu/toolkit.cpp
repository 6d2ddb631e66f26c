#include "model/gpu/toolkit.h"

#include "base/error.h"
#include "base/text.h"
#include "model/python/version.h"

namespace kw {
namespace {

Vendor take_vendor(std::string_view& text) {
  for (const Vendor vendor : Vendor::all()) {
    if (consume(text, vendor->name)) return vendor;
  }
  consume(text, "cu");
  return Vendor::named("cuda")[0];
}

}  // namespace

std::optional<Toolkit> Toolkit::try_parse(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  if (lower == "cpu") return Toolkit();
  std::string_view rest = lower;
  const Vendor vendor = take_vendor(rest);
  if (rest.starts_with('-') || rest.starts_with('_')) rest.remove_prefix(1);

  std::vector<std::string> parts = split(rest, '.');
  if (parts.size() == 1 && vendor.is_cuda() && rest.size() == 3) {
    parts = {parts[0].substr(0, 2), parts[0].substr(2)};
  } else if (parts.size() == 1 && vendor->is_dated && (rest.size() == 4 || rest.size() == 5)) {
    parts = {parts[0].substr(0, 2), parts[0].substr(2, 2)};
  }
  if (parts.size() < 2 || parts.size() > 3 || !parse_number(parts.back())) return std::nullopt;
  const auto major = parse_number(parts[0]);
  const auto minor = parse_number(parts[1]);
  if (!major || !minor || *major > 99 || *minor > 99) return std::nullopt;
  return Toolkit{vendor, static_cast<unsigned>(*major), static_cast<unsigned>(*minor)};
}

Toolkit Toolkit::parse(std::string_view text) {
  if (const auto toolkit = try_parse(text)) return *toolkit;
  throw Error::usage(format("\"{}\" is not a toolkit", text), {},
                     format("write it like cuda-13.0, cu130, rocm-6.4 or cpu; the vendors are {}",
                            join(Vendor::each(&VendorFacts::name), ", ")));
}

std::string Toolkit::version() const {
  if (!vendor.is_gpu()) return "";
  return vendor->is_dated ? format("{}.{:02}", major, minor) : format("{}.{}", major, minor);
}

std::string Toolkit::str() const {
  return !vendor.is_gpu() ? "cpu" : format("{}-{}", vendor->name, version());
}

std::string Toolkit::label() const {
  if (vendor.is_cuda()) return format("cu{}{}", major, minor);
  return format("{}{}", vendor->name, version());
}

std::string Toolkit::package_index() const {
  for (const auto& [versions, index] : vendor->package_indexes) {
    if (Specifiers::try_parse(versions).value().contains(Version::parse(version()))) return index;
  }
  return {};
}

std::string Toolkit::title() const {
  return std::string(trim(format("{} {}", vendor->title, version())));
}

}  // namespace kw
