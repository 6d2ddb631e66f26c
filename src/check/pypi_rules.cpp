#include "check/pypi_rules.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "check/pypi_metadata.h"
#include "format/zip/zip_records.h"
#include "model/document.h"

namespace kw {
namespace {

using Objections = std::vector<std::string>;

// PyPI takes what expands further for a ZIP bomb, unless it stays small.
constexpr std::uint64_t most_expansion = 50;
constexpr std::uint64_t free_expansion = std::uint64_t{64} << 20;

bool is_accepted_platform(const std::string& tag) {
  static const Value table = embedded_table("data/pypi.toml");
  return matches_any(table.at("platforms").strings(), tag);
}

void judge_name(const Wheel& wheel, Objections& objections) {
  const WheelName& name = wheel.name();
  if (wheel.zip().path().filename() != name.str())
    objections.emplace_back("its file's name was altered");
  if (contains(name.version, "+")) objections.emplace_back("its version has a local part");
  for (const std::string& tag : name.platform_tags) {
    if (!is_accepted_platform(tag)) objections.push_back("its platform tag is " + tag);
  }
  const std::string normal = replace_all(canonical_package_name(name.distribution), "-", "_");
  if (name.distribution != normal)
    objections.push_back(format("its file's name must begin with {}", normal));
  // PyPI finds the folder by the file's name, letter for letter.
  if (const std::string folder = format("{}-{}.dist-info", name.distribution, name.version);
      wheel.dist_info() != folder) {
    objections.push_back(format("it has {}, not {}", wheel.dist_info(), folder));
  }
}

void judge_dist_info(const Contents& contents, Objections& objections) {
  const Wheel& wheel = *contents.wheel;
  const MetadataFile& metadata = wheel.metadata();
  std::ranges::copy(pypi_metadata_objections(metadata), std::back_inserter(objections));
  for (const EntryPoint& point : contents.entry_points) {
    const bool is_plain = std::ranges::all_of(point.name, [](unsigned char c) {
      return std::isalnum(c) != 0 || c >= 0x80 || c == '_' || c == '.' || c == '-';
    });
    if (point.is_script() && !is_plain)
      objections.push_back(format("it has a script named \"{}\"", point.name));
  }
  // PEP 639 gave licence files their place, with version 2.4 of the metadata.
  const auto version = Version::try_parse(metadata.first("Metadata-Version").value_or(""));
  if (!version || *version < Version::parse("2.4")) return;
  for (const std::string& file : metadata.all("License-File")) {
    if (wheel.zip().find(format("{}/licenses/{}", wheel.dist_info(), file)) == nullptr)
      objections.push_back(format("its License-File {} is missing", file));
  }
}

bool has_odd_extras(const ZipEntry& entry) {
  constexpr std::uint16_t unicode_path_id = 0x7075;
  std::multiset<std::uint16_t> ids;
  std::size_t size = 0;
  zip::for_each_extra(entry.local_extra, [&](std::uint16_t id, Bytes data) {
    ids.insert(id);
    size += 4 + data.size();
  });
  return size != entry.local_extra.size() || ids.count(zip::zip64_extra_id) > 1 ||
         ids.count(unicode_path_id) > 1;
}

bool has_odd_name(const ZipEntry& entry) {
  if (std::ranges::all_of(entry.name, [](char c) { return (c & 0x80) == 0; })) return false;
  return (entry.flags & zip::flag_utf8) == 0 || !decodes_as_utf8(entry.name);
}

void judge_archive(const ZipReader& zip, std::uint64_t size_limit, Objections& objections) {
  if (zip.file().size() > size_limit) {
    const bool is_default = size_limit == CheckRequest().pypi_size_limit;
    objections.push_back(format(
        "it is {}, over the {}", format_size(zip.file().size()),
        is_default ? "default limit of 100 MiB" : format("limit of {}", format_size(size_limit))));
  }
  if (zip.total_size() > std::max(free_expansion, zip.file().size() * most_expansion))
    objections.push_back(format("it expands to over {} times its size", most_expansion));
  if (const auto odd = std::ranges::find_if(zip.entries(), has_odd_name);
      odd != zip.entries().end())
    objections.push_back(format("the name {} is not stored as UTF-8", odd->name));
  if (std::ranges::any_of(zip.entries(), has_odd_extras))
    objections.emplace_back("its members have malformed or repeated extra fields");
  if (std::ranges::any_of(zip.entries(), &ZipEntry::has_data_descriptor)) {
    objections.emplace_back("its members have data descriptors");
  }
  if (zip.oddities().unowned_bytes != 0) {
    objections.push_back(format("{} bytes belong to no member", zip.oddities().unowned_bytes));
  }
  if (zip.oddities().has_member_comments) objections.emplace_back("its members have comments");
}

}  // namespace

void check_pypi_rules(const Contents& contents, const CheckRequest& request, Findings& findings) {
  Objections objections;
  judge_name(*contents.wheel, objections);
  judge_dist_info(contents, objections);
  judge_archive(contents.wheel->zip(), request.pypi_size_limit, objections);
  if (objections.empty()) return;
  findings.push_back(make_finding("pypi-refuses", "",
                                  "PyPI would refuse the wheel: " + join(objections, "; "),
                                  request.settings.pypi ? Severity::error : Severity::note));
}

}  // namespace kw
