#include "format/wheel/wheel.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "format/zip/zip_member.h"

namespace kw {
namespace {

constexpr std::uint64_t max_metadata_size = std::uint64_t{16} << 20;
constexpr std::uint64_t max_record_size = std::uint64_t{128} << 20;

[[noreturn]] void fail(const ZipReader& zip, const std::string& cause) {
  throw Error(format("{} is not a valid wheel", zip.path()), cause);
}

// One that is vendored deeper in the wheel does not count.
std::string find_dist_info(const ZipReader& zip) {
  std::set<std::string> folders;
  for (const ZipEntry& entry : zip.entries()) {
    const std::string top = entry.name.substr(0, entry.name.find('/'));
    if (top != entry.name && top.ends_with(".dist-info")) folders.insert(top);
  }
  if (folders.empty()) fail(zip, "it has no .dist-info folder");
  if (folders.size() > 1) fail(zip, "it has several .dist-info folders: " + join(folders, ", "));
  return *folders.begin();
}

MetadataFile read_metadata(const ZipReader& zip, const std::string& member) {
  const ZipEntry* entry = zip.find(member);
  if (entry == nullptr) fail(zip, format("{} is missing", member));
  return MetadataFile(read_member(zip, *entry, max_metadata_size));
}

}  // namespace

Wheel::Wheel(const fs::path& path)
    : name_(WheelName::parse(published_file_name(path.filename().native()))),
      zip_(path),
      dist_info_(find_dist_info(zip_)),
      metadata_(read_metadata(zip_, dist_info_ + "/METADATA")),
      wheel_file_(read_metadata(zip_, dist_info_ + "/WHEEL")) {}

std::optional<std::vector<RecordRow>> Wheel::read_record() const {
  const ZipEntry* entry = zip_.find(dist_info_ + "/RECORD");
  if (entry == nullptr) return std::nullopt;
  const std::string text = read_member(zip_, *entry, max_record_size);
  try {
    return parse_record(text);
  } catch (const Error& error) {
    throw member_error(zip_, *entry, error);
  }
}

void Wheel::add_requirements(const std::vector<std::string>& requirements) {
  std::vector<std::string> all = metadata_.all("Requires-Dist");
  for (const std::string& requirement : requirements) {
    if (std::ranges::count(all, requirement) > 0) continue;
    all.push_back(requirement);
    metadata_.set("Requires-Dist", all);
    has_added_requirements_ = true;
  }
}

}  // namespace kw
