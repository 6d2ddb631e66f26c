#include "compile/cache/transfer.h"

#include <libdeflate.h>

#include <algorithm>

#include "base/text.h"
#include "compile/cache/entry.h"
#include "compile/cache/file_digests.h"
#include "compile/cache/manifest.h"
#include "format/zip/zip_member.h"
#include "format/zip/zip_writer.h"

namespace kw::cc {

namespace {

constexpr const char* run_marker = "last-run";
constexpr const char* transfer_label = "kernelwheel-cache";
constexpr std::uint64_t largest_entry = std::uint64_t{4} << 30;

std::optional<Digest> key_named(std::string_view name) {
  constexpr std::string_view digits = "0123456789abcdef";
  Digest key;
  if (name.size() != 2 * key.bytes.size() || name.find_first_not_of(digits) != name.npos)
    return std::nullopt;
  for (std::size_t i = 0; i < key.bytes.size(); ++i)
    key.bytes.at(i) =
        static_cast<std::uint8_t>((digits.find(name[2 * i]) << 4) | digits.find(name[(2 * i) + 1]));
  return key;
}

void add_stored(ZipWriter& writer, const std::string& name, std::string_view bytes) {
  ZipEntry entry{
      .name = name, .size = bytes.size(), .compressed_size = bytes.size(), .deflated = false};
  set_member_time(entry, 0);
  writer.begin_member(entry);
  writer.write(bytes_of(bytes));
  writer.end_member(libdeflate_crc32(0, bytes.data(), bytes.size()));
}

void for_each_exported(const fs::path& file,
                       const std::function<void(const Digest&, const std::string&)>& visit) {
  try {
    const ZipReader zip(file);
    const ZipEntry* label = zip.find(transfer_label);
    const std::string text = label != nullptr ? read_member(zip, *label, 100) : "";
    if (!text.starts_with("1 "))
      throw Error(text.empty() ? "`cache export` did not write it"
                               : "a later kernelwheel wrote it");
    if (text != format("1 {}\n", zip.entries().size() - 1))
      throw Error("it has lost or gained entries");
    for (const ZipEntry& entry : zip.entries()) {
      if (&entry == label) continue;
      const auto key = key_named(entry.name);
      const auto value =
          key ? open_entry(*key, read_member(zip, entry, largest_entry)) : std::nullopt;
      if (!value) throw Error(format("its entry {} is damaged", entry.name));
      visit(*key, *value);
    }
  } catch (const Error& error) {
    throw Error(format("{} cannot be imported", file), error.summary(),
                "copy or export it again, or leave it out: that only costs time");
  }
}

}  // namespace

void note_start_of_run(const fs::path& store) {
  try {
    write_file(store / run_marker, "");
  } catch (const Error&) {
    // The compiles will say that the cache cannot be written.
    return;
  }
}

StoreContents export_entries(const fs::path& store, const fs::path& file, bool all) {
  const std::int64_t since = all ? 0 : file_status(store / run_marker).stamp.modified;
  make_folders(absolute_path(file).parent_path());
  AtomicFile out(absolute_path(file));
  ZipWriter writer(out.file());
  StoreContents exported;
  for (const fs::path& path : entry_files(store)) {
    const auto key = key_named(path.parent_path().filename().native() + path.filename().native());
    const auto entry =
        key && file_status(path).stamp.modified >= since ? try_read_file(path) : std::nullopt;
    if (!entry || !open_entry(*key, *entry)) continue;
    add_stored(writer, key->hex(), *entry);
    ++exported.entries;
    exported.bytes += entry->size();
  }
  add_stored(writer, transfer_label, format("1 {}\n", exported.entries));
  writer.finish();
  out.commit();
  return exported;
}

StoreContents import_entries(const LauncherSettings& settings, const std::vector<fs::path>& files) {
  for (const fs::path& file : files)
    for_each_exported(file, [](const Digest&, const std::string&) {});
  Store store({.store = settings.store, .cache_limit = settings.cache_limit});
  StoreContents added;
  for (const fs::path& file : files) {
    for_each_exported(file, [&](const Digest& key, const std::string& value) {
      const auto old = store.get(key);
      // Any other kind of value is as good as the one that is there.
      const auto wanted = old ? joined_manifests(value, *old) : value;
      if (!wanted || wanted == old) return;
      store.put(key, *wanted);
      const std::uint64_t size = file_status(entry_path(settings.store, key)).stamp.size;
      if (size == 0) throw Error("the cache cannot be written", store.fault());
      ++added.entries;
      added.bytes += size;
    });
  }
  // No trimming: the next build knows its own limit.
  return added;
}

}  // namespace kw::cc
