#include "format/zip/zip_scan.h"

#include <zlib.h>

#include <algorithm>

#include "base/parallel.h"
#include "format/zip/zip_member.h"

namespace kw {
namespace {

// A stretch of a large member, from a guessed checkpoint up to the next.
struct Part {
  std::size_t member = 0;
  std::uint64_t search_from = 0;
  std::optional<Checkpoint> start;
  WalkLimits limits;
  std::optional<DeflateWalk> walk;  // absent if the data made no sense from there
};

MemberScan scan_whole(const ZipReader& zip, const ZipEntry& entry) {
  Sha256 hash;
  ByteBuffer head;
  MemberScan scan;
  scan.index = stream_member(zip, entry, [&](Bytes piece) {
    append(head, piece.first(std::min(piece.size(), elf_identity_size - head.size())));
    hash.update(text_of(piece));
  });
  scan.elf = identify_elf(head);
  scan.sha256 = hash.digest();
  return scan;
}

void extend(DeflateWalk& whole, DeflateWalk part) {
  for (Checkpoint& checkpoint : part.checkpoints) {
    checkpoint.offset += whole.size;
    whole.checkpoints.push_back(std::move(checkpoint));
  }
  whole.crc = static_cast<std::uint32_t>(
      crc32_combine(whole.crc, part.crc, static_cast<z_off_t>(part.size)));
  whole.size += part.size;
  whole.end_bit = part.end_bit;
  whole.finished = part.finished;
}

// The first part starts at a true checkpoint, and a true part that ends exactly on the next guess
// proves that guess. Otherwise the guess was wrong, and the rest is walked in one piece.
MemberScan join_parts(const ZipReader& zip, const ZipEntry& entry, std::span<Part> parts) {
  try {
    DeflateWalk whole;
    for (std::size_t i = 0; !whole.finished; ++i) {
      Part& part = parts[i];
      if (!part.walk || !(part.walk->reached_stop || part.walk->finished)) {
        part.walk = walk_deflate(zip.compressed_data(entry), *part.start,
                                 {.max_size = entry.size, .spacing = part.limits.spacing});
      }
      extend(whole, std::move(*part.walk));
    }
    require_whole_member(entry, whole);
    return {.index = std::move(whole.checkpoints), .elf = identify_elf(MemberSource(zip, entry))};
  } catch (const Error& error) {
    throw member_error(zip, entry, error);
  }
}

// In member order, then stream order.
std::vector<Part> guess_parts(const ZipReader& zip, std::span<const ZipEntry* const> entries,
                              unsigned threads) {
  // A huge archive gets longer parts, so that their windows stay within the memory budget.
  const std::uint64_t part_size = std::max(scan_part_size, checkpoint_spacing(zip) * 2);
  std::vector<Part> parts;
  for (std::size_t member = 0; member < entries.size(); ++member) {
    const std::uint64_t count = entries[member]->compressed_size / part_size;
    if (!entries[member]->deflated || count < 2) continue;
    for (std::uint64_t i = 0; i < count; ++i) {
      parts.push_back(
          {.member = member,
           .search_from = entries[member]->compressed_size / count * i,
           .limits = {.max_size = entries[member]->size, .spacing = checkpoint_spacing(zip)}});
    }
  }
  parallel_for(parts.size(), threads, [&](std::size_t i) {
    Part& part = parts[i];
    part.start =
        part.search_from == 0
            ? Checkpoint()
            : guess_checkpoint(zip.compressed_data(*entries[part.member]), part.search_from);
  });
  std::erase_if(parts, [](const Part& part) { return !part.start; });
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if (parts[i - 1].member == parts[i].member) parts[i - 1].limits.stop_bit = parts[i].start->bit;
  }
  return parts;
}

}  // namespace

std::vector<MemberScan> scan_members(const ZipReader& zip, std::span<const ZipEntry* const> entries,
                                     unsigned threads) {
  std::vector<Part> parts = guess_parts(zip, entries, threads);
  const auto parts_of = [&](std::size_t member) {
    return std::span(std::ranges::equal_range(parts, member, {}, &Part::member));
  };

  struct Task {
    std::uint64_t bits;
    std::size_t member;
    Part* part;
  };
  std::vector<Task> tasks;
  for (std::size_t member = 0; member < entries.size(); ++member) {
    const std::uint64_t bits = entries[member]->compressed_size * 8;
    if (parts_of(member).empty()) tasks.push_back({bits, member, nullptr});
    for (Part& part : parts_of(member)) {
      tasks.push_back({std::min(bits, part.limits.stop_bit) - part.start->bit, member, &part});
    }
  }
  // The longest first, so that no thread is left alone with one at the end.
  std::ranges::stable_sort(tasks, std::greater(), &Task::bits);

  std::vector<MemberScan> scans(entries.size());
  parallel_for(tasks.size(), threads, [&](std::size_t i) {
    const auto& [bits, member, part] = tasks[i];
    if (part == nullptr) {
      scans[member] = scan_whole(zip, *entries[member]);
      return;
    }
    try {
      part->walk = walk_deflate(zip.compressed_data(*entries[member]), *part->start, part->limits);
    } catch (const Error&) {
      part->walk.reset();  // join_parts tells a wrong guess from real damage
    }
  });
  for (std::size_t member = 0; member < entries.size(); ++member) {
    if (!parts_of(member).empty()) {
      scans[member] = join_parts(zip, *entries[member], parts_of(member));
    }
  }
  return scans;
}

}  // namespace kw
