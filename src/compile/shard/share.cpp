#include "compile/shard/share.h"

#include <fcntl.h>

#include "base/text.h"
#include "compile/cache/encoding.h"
#include "format/byte_source.h"

namespace kw::cc {

namespace {

fs::path event_file(const fs::path& folder, ShardEvent event) {
  return folder / format("share-event-{}", static_cast<int>(event));
}

}  // namespace

std::size_t CompileShare::Owners::of_arch(std::uint64_t arch) const {
  const auto next = by_arch.lower_bound(arch);
  return next == by_arch.end() ? whole : next->second;
}

CompileShare::Owners CompileShare::owners_of(const std::string& path) const {
  if (files.contains(path)) return files.at(path);
  const std::string name = fs::path(path).filename();
  if (files.contains(name)) return files.at(name);
  const Digest digest = sha256(name);
  return {MemorySource(digest.bytes).read_record<std::uint64_t>(0) % count};
}

void CompileShare::write(const fs::path& folder) const {
  RecordWriter record;
  record.number(index).number(count).number(machine).number(leaves_host_files ? 1 : 0);
  for (const auto& [path, owners] : files) {
    record.text(path)
        .number(owners.whole)
        .number(owners.milliseconds)
        .number(owners.by_arch.size());
    for (const auto& [arch, owner] : owners.by_arch) record.number(arch).number(owner);
  }
  write_file(folder / "share", record.bytes());
}

std::optional<CompileShare> CompileShare::read(const fs::path& folder) {
  const auto bytes = try_read_file(folder / "share");
  if (!bytes) return std::nullopt;
  RecordReader record(*bytes);
  CompileShare share{record.number(), record.number(), static_cast<std::uint16_t>(record.number()),
                     record.number() != 0};
  while (!record.done()) {
    Owners& owners = share.files[std::string(record.text())];
    owners.whole = record.number();
    owners.milliseconds = record.number();
    for (auto count = record.number(); count > 0; --count) {
      const std::uint64_t arch = record.number();
      owners.by_arch[arch] = record.number();
    }
  }
  return share;
}

void note_event(const fs::path& folder, ShardEvent event) {
  File::open(event_file(folder, event), O_WRONLY | O_CREAT);
}

bool has_happened(const fs::path& folder, ShardEvent event) {
  return is_file(event_file(folder, event));
}

}  // namespace kw::cc
