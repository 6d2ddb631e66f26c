#include "format/byte_view.h"
#include "format/deflate/deflate_samples.h"
#include "format/device/device_scanner.h"
#include "format/device/fatbin.h"
#include "format/device/offload_bundle.h"
#include "format/device/repack.h"
#include "format/elf/elf_cut.h"
#include "format/elf/elf_patch.h"
#include "format/elf/elf_pointers.h"
#include "format/elf/elf_symbols.h"
#include "format/elf/static_archive.h"
#include "format/wheel/wheel.h"
#include "format/zip/zip_member.h"
#include "targets.h"

namespace kw::fuzz {
namespace {

// Of output; more would only be slow.
constexpr std::uint64_t most_bytes = 1U << 20U;
// Over two of deflate's windows.
constexpr std::uint64_t most_inflated = 70'000;

void zip(std::string_view input) {
  const char* name = "p-1-py3-none-any.whl";
  const fs::path path = folder_with({name}, input) / name;
  const ZipReader reader(path);
  for (const ZipEntry& entry : reader.entries()) {
    std::string whole;
    if (!accepts([&] { whole = read_member(reader, entry, most_bytes); })) continue;
    const std::size_t half = whole.size() / 2;
    require(text_of(MemberSource(reader, entry).read_bytes(half, whole.size() - half)) ==
                whole.substr(half),
            "a member is the same at an offset as in a stream");
  }
  Wheel(path).read_record();
}

void deflate_stream(std::string_view input) {
  const MemorySource source(bytes_of(input));
  ByteBuffer ours;
  bool finished = false;
  accepts([&] {
    const auto keep = [&](Bytes piece) { append(ours, piece); };
    finished =
        walk_deflate(source, {}, {.max_size = most_inflated, .spacing = 4096}, keep).finished;
  });
  const auto zlibs = zlib_inflate(bytes_of(input), most_inflated);
  require(finished == zlibs.has_value(), "we take just the streams that zlib takes");
  require(!finished || ours == *zlibs, "we inflate as zlib does");
  guess_checkpoint(source, input.size() / 2);
}

void elf(std::string_view input) {
  const MemorySource source(bytes_of(input));
  identify_elf(source);
  const ElfFile file = read_elf(source);
  accepts([&] { file.x86_64_level(); });
  accepts([&] { for_each_dynamic_symbol(source, file, [](const ElfSymbol&) {}); });
  ElfChanges changes{.soname = "libnew.so", .run_path = {{"$ORIGIN/lib"}}};
  changes.strip = input.size() % 2 == 0;
  if (!file.needed.empty()) changes.renamed_libraries[file.needed[0]] = "librenamed.so";
  const FileEdit edit = patch_elf(source, file, changes);
  if (edit.size() > most_bytes) return;
  ByteBuffer patched(edit.size());
  edit.read(source, 0, patched);
  read_elf(MemorySource(patched));
}

void elf_cut(std::string_view input) {
  const Splice original(bytes_of(input));
  const ElfFile file = read_elf(*original.open());
  const ElfSection* section = file.find_section(".rodata");
  if (section == nullptr) return;
  ElfChanges changes{
      .added_libraries = {"libnew.so"}, .more_run_path = {"$ORIGIN"}, .spare_segment = true};
  for (const std::uint64_t address :
       ElfPointers(*original.open(), file).targets_within(0, most_bytes)) {
    if (address % 16 == 0) changes.imported_addresses[address] = "new";
    if (address % 16 == 8) changes.moved_addresses[address] = address - 8;
  }
  const Splice patched = original.edited(patch_elf(*original.open(), file, changes));
  if (patched.size() > most_bytes) return;
  const Splice cut = without_gaps(replace_section(patched, ".rodata", {}));
  require(cut.size() <= patched.size(), "a cut file is no larger");
  cut.share()->read_bytes(0, cut.size());
}

void repack(std::string_view input) {
  accepts([&] {
    const Splice bundle = bundle_with(Splice(bytes_of(input)), {false, true});
    require(bundle.open()->read_bytes(0, bundle.size()).size() <= input.size(),
            "a bundle does not grow");
  });
  if (const auto header = CompressedBundleHeader::read(input);
      header && header->plain_size <= most_bytes) {
    accepts([&] { compressed_bundle_with(bytes_of(input), {false, true}); });
  }
  if (input.size() < 80 || ByteView(input).u64(fatbin_header_size + 0x38) > most_bytes) return;
  if (const auto entry =
          recompressed_entry(bytes_of(input.substr(fatbin_header_size)), Codec::lz4_block))
    require(accepts([&] { recompressed_entry(*entry, Codec::lz4_block); }),
            "what was compressed can be decompressed");
}

void static_archive(std::string_view input) {
  with_symbols_imported(std::string(input), {"answer"});
}

std::string scan_in_pieces(std::string_view input, std::size_t piece) {
  DeviceScanner scanner;
  for (std::size_t at = 0; at < input.size(); at += piece) scanner.feed(input.substr(at, piece));
  const DeviceCode code =
      scanner.finish({{input.starts_with('P') ? ".nv_fatbin" : ".hip_fatbin", 0, input.size()}});
  std::string found = std::to_string(code.unread.size());
  for (const DeviceUnit& unit : code.units) {
    for (const DeviceImage& image : unit.images) found += " " + image.target;
  }
  return found;
}

void device_code(std::string_view input) {
  require(scan_in_pieces(input, input.size() + 1) == scan_in_pieces(input, 61),
          "what is found does not depend on the pieces");
}

void fatbin(std::string_view input) {
  if (!fatbin_size(input) || input.size() < fatbin_header_size) return;
  DeviceUnit unit;
  const std::string_view entry = input.substr(fatbin_header_size);
  const auto size = read_fatbin_entry(entry, entry.size(), unit);
  require(!size || (*size > 0 && *size <= entry.size()), "an entry fits its room");
}

void offload_bundle(std::string_view input) {
  read_offload_bundle(input);
}

}  // namespace

Targets format_targets() {
  return {{"zip", zip},
          {"deflate", deflate_stream},
          {"elf", each<elf, elf_cut, static_archive>},
          {"device-code", each<device_code, fatbin, offload_bundle, repack>}};
}

}  // namespace kw::fuzz
