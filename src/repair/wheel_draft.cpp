#include "repair/wheel_draft.h"

#include <sys/stat.h>

#include <algorithm>
#include <unordered_map>

#include "base/parallel.h"
#include "base/text.h"
#include "format/zip/zip_member.h"
#include "format/zip/zip_records.h"
#include "model/python/requirement.h"
#include "model/python/version.h"

namespace kw {
namespace {

// SHA-256 and writing are serial, and bound the speed long before this; each thread costs memory.
constexpr unsigned max_threads = 16;
constexpr std::uint16_t made_on_unix = (3U << 8) | 20;

const std::string& name_of(const OutputMember& member) {
  return member.entry.name;
}

bool is_same_file(const fs::path& left, const fs::path& right) {
  std::error_code missing;
  return fs::equivalent(left, right, missing);
}

// Why pip or uv would refuse a wheel of this name and contents; empty if neither would.
std::string refusal_of(const WheelName& name, const Wheel& wheel, const std::string& stated) {
  const auto version = Version::try_parse(name.version);
  if (!version) return format("{} is not a version", name.version);
  if (contains(name.distribution, "__")) return "its project's name has two underscores in a row";
  const auto project = wheel.metadata().first("Name");
  if (project && canonical_package_name(*project) != canonical_package_name(name.distribution))
    return format("its METADATA is that of {}", *project);
  // A label may be in the file's name alone.
  const auto own = Version::try_parse(stated);
  if (own && own != version && own != version->without_local())
    return format("its METADATA gives the version as {}", stated);
  return {};
}

}  // namespace

WriteOptions WriteOptions::for_folder(const fs::path& folder, const Variables& variables) {
  WriteOptions options{.folder = folder, .threads = std::min(cpu_count(), max_threads)};
  options.time = variables.source_date();
  return options;
}

std::string normal_label(const std::string& label) {
  const auto version = Version::try_parse(label.starts_with('+') ? "0" + label : "0+" + label);
  if (!version) {
    throw Error::usage(
        format("`{}` cannot be a local version", label),
        "a label is letters and digits, with single dots, dashes or underscores between",
        "use one like cu130 or cu130torch2.11");
  }
  return version->local();
}

WheelDraft::WheelDraft(const Wheel& wheel, const std::vector<MemberScan>& scans)
    : wheel_(&wheel),
      scans_(&scans),
      name_(wheel.name()),
      stated_version_(wheel.metadata().first("Version").value_or("")) {
  const std::vector<ZipEntry>& entries = wheel.zip().entries();
  members_.reserve(entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    members_.push_back({.entry = entries[i], .member = &entries[i], .index = scans[i].index});
  }
  if (wheel.has_added_requirements()) set_text("METADATA", "", wheel.metadata().text());
}

OutputMember& WheelDraft::member(std::string_view name) {
  changed_ = true;
  return members_.at(std::ranges::find(members_, name, name_of) - members_.begin());
}

OutputMember& WheelDraft::add(const std::string& name, std::uint32_t permissions) {
  if (std::ranges::count(members_, name, name_of) != 0) {
    throw Error(format("cannot add {} to {}", name, wheel_->name()),
                "it has such a member already");
  }
  changed_ = true;
  const bool is_ascii = std::ranges::all_of(name, [](char c) { return (c & 0x80) == 0; });
  const ZipEntry entry{.name = name,
                       .flags = is_ascii ? std::uint16_t{0} : zip::flag_utf8,
                       .dos_time = wheel_->zip().find(wheel_->dist_info() + "/WHEEL")->dos_time,
                       .version_made_by = made_on_unix,
                       .external_attributes = (S_IFREG | permissions) << 16};
  // The wheel format recommends .dist-info at the end.
  auto place = members_.end();
  const std::string info = wheel_->dist_info() + "/";
  while (!name.starts_with(info) && place != members_.begin() &&
         name_of(place[-1]).starts_with(info)) {
    --place;
  }
  return *members_.insert(place, {.entry = entry});
}

void WheelDraft::remove(std::string_view name) {
  changed_ |=
      std::erase_if(members_, [&](const auto& member) { return name_of(member) == name; }) > 0;
}

void WheelDraft::set_text(const std::string& name, const std::string& old_text,
                          const std::string& text) {
  if (text != old_text) member(wheel_->dist_info() + "/" + name).set_text(text);
}

void WheelDraft::set_platform_tags(const std::vector<std::string>& tags) {
  name_.platform_tags = tags;
  MetadataFile file = wheel_->wheel_file();
  const std::vector<std::string> wanted = name_.tags();
  if (!std::ranges::is_permutation(file.all("Tag"), wanted)) file.set("Tag", wanted);
  if (wheel_->name().is_pure() && !name_.is_pure()) file.set("Root-Is-Purelib", {"false"});
  set_text("WHEEL", wheel_->wheel_file().text(), file.text());
}

void WheelDraft::set_local_version(const std::string& label) {
  MetadataFile file = wheel_->metadata();
  const std::string stated = file.first("Version").value_or("");
  const auto version = Version::try_parse(stated);
  const auto named = Version::try_parse(name_.version);
  if (!version || !named || version->without_local() != named->without_local()) {
    throw Error(format("cannot label {}", name_),
                format("its METADATA gives the version as `{}`", stated),
                "the file name and METADATA must give the same valid version");
  }
  const std::string local = label.empty() ? "" : "+" + label;
  name_.version = version->without_local().str() + local;
  const std::string labelled = stated.substr(0, stated.find('+')) + local;
  if (labelled != stated) file.set("Version", {labelled});
  stated_version_ = labelled;
  set_text("METADATA", wheel_->metadata().text(), file.text());
}

std::string WheelDraft::renamed(const std::string& member) const {
  const std::string top = member.substr(0, member.find('/'));
  const bool is_versioned =
      top == wheel_->dist_info() || (top.ends_with(".data") && contains(top, "-"));
  if (top == member || !is_versioned || name_.version == wheel_->name().version) return member;
  const std::size_t suffix = top.rfind('.');
  return format("{}-{}{}", top.substr(0, std::min(suffix, top.rfind('-', suffix))), name_.version,
                member.substr(suffix));
}

const MemberScan& WheelDraft::scan_of(const OutputMember& member) const {
  return (*scans_)[static_cast<std::size_t>(member.member - wheel_->zip().entries().data())];
}

// One for each member, and right for each that is copied. A hash that the scan did not yield is
// taken from the old RECORD if the size there is right.
std::vector<RecordRow> WheelDraft::old_rows(std::vector<std::string>& warnings) const {
  const std::vector<RecordRow> record = wheel_->read_record().value_or(std::vector<RecordRow>());
  std::unordered_map<std::string_view, const RecordRow*> by_path;
  for (const RecordRow& row : record) by_path[row.path] = &row;

  std::vector<RecordRow> rows(members_.size());
  std::vector<std::string_view> corrected;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const OutputMember& member = members_[i];
    if (member.edit || member.entry.is_folder()) continue;
    const auto found = by_path.find(member.member->name);
    const RecordRow old = found != by_path.end() ? *found->second : RecordRow();
    RecordRow& row = rows[i] = {.hash = old.hash, .size = std::to_string(member.size())};
    if (const auto& digest = scan_of(member).sha256) {
      row.hash = record_hash(*digest);
    } else if (old.hash.empty() || old.size != row.size) {
      Sha256 hash;
      stream_member(wheel_->zip(), *member.member,
                    [&](Bytes piece) { hash.update(text_of(piece)); });
      row.hash = record_hash(hash.digest());
    }
    if (old.size != row.size || (old.hash.starts_with("sha256=") && old.hash != row.hash)) {
      corrected.push_back(member.member->name);
    }
  }
  if (!corrected.empty()) {
    warnings.push_back(
        format("RECORD was wrong about {}{}, and is corrected", corrected.front(),
               corrected.size() > 1 ? format(" and {} more", corrected.size() - 1) : ""));
  }
  return rows;
}

fs::path WheelDraft::target(const WriteOptions& options) const {
  if (const std::string why = refusal_of(name_, *wheel_, stated_version_); !why.empty()) {
    throw Error(
        format("installers would refuse {}", name_), why,
        "give the input the name that it was built with; `kernelwheel retag` changes a label");
  }
  fs::path path = options.folder / name_.str();
  const fs::path& input = wheel_->zip().path();
  if (const auto earlier = options.written_from.find(path);
      earlier != options.written_from.end() && !is_same_file(earlier->second, input)) {
    throw Error(format("{} is not written", input),
                format("it and {} would both become {}", earlier->second, path),
                "give each a folder of its own with -w");
  }
  const auto is_there = [&](const fs::path& file) { return is_same_file(file, path); };
  if (is_there(input) ? changed_ || options.level : std::ranges::any_of(options.inputs, is_there)) {
    throw Error::usage(format("the new wheel would replace {}", path), "inputs are never changed",
                       "choose another folder with -w");
  }
  return path;
}

fs::path WheelDraft::write(const WriteOptions& options, std::vector<std::string>& warnings) {
  fs::path path = target(options);
  if (is_same_file(path, wheel_->zip().path())) return path;

  const std::string record_name = wheel_->dist_info() + "/RECORD";
  if (wheel_->zip().find(record_name) == nullptr) add(record_name, 0644);
  OutputMember record{.entry = member(record_name).entry};
  // Signatures of the old RECORD would no longer hold.
  for (const char* suffix : {"", ".jws", ".p7s"}) remove(record_name + suffix);
  std::vector<RecordRow> rows = old_rows(warnings);

  const auto prepare = [&](OutputMember& member) {
    member.entry.name = renamed(member.entry.name);
    if (options.time) set_member_time(member.entry, *options.time);
    const bool is_packed_anew =
        options.level || (options.deflates_stored && !member.entry.deflated);
    if (!is_packed_anew || member.entry.is_folder()) return;
    member.entry.deflated = true;
    if (!member.edit) member.edit.emplace(member.member->size);
  };
  std::ranges::for_each(members_, prepare);

  make_folders(options.folder);
  AtomicFile out(path);
  ZipWriter writer(out.file());
  write_members(wheel_->zip(), members_, writer, options.level, options.threads);

  for (std::size_t i = 0; i < members_.size(); ++i) {
    const OutputMember& member = members_[i];
    if (member.sha256) rows[i] = {{}, record_hash(*member.sha256), std::to_string(member.size())};
    rows[i].path = member.entry.name;
  }
  std::erase_if(rows, [](const RecordRow& row) { return row.path.ends_with('/'); });
  rows.push_back({.path = renamed(record_name)});
  record.set_text(format_record(rows));
  prepare(record);
  write_members(wheel_->zip(), {&record, 1}, writer, options.level, options.threads);
  writer.finish();
  out.commit();
  return path;
}

}  // namespace kw
