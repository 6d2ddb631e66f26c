#include "format/elf/elf_patch.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "format/elf/elf_pointers.h"
#include "format/elf/elf_segment.h"
#include "format/elf/elf_strip.h"
#include "format/elf/elf_symbols.h"

namespace kw {
namespace {

bool is_run_path(const Elf64_Dyn& entry) {
  return entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH;
}

// The dynamic string table as it is edited. Strings that stay keep their offsets.
class StringTable {
 public:
  explicit StringTable(ByteBuffer bytes) : bytes_(std::move(bytes)), old_size_(bytes_.size()) {}

  std::string at(std::uint64_t offset) const { return std::string(string_at(bytes_, offset)); }
  Bytes bytes() const { return bytes_; }
  Bytes old_part() const { return bytes().first(old_size_); }
  bool grew() const { return bytes_.size() > old_size_; }

  // Wipes the first `size` bytes of a string, and lets add() use their room.
  void erase(std::uint64_t offset, std::uint64_t size) {
    std::ranges::fill(std::span(bytes_).subspan(offset, size), 0);
    free_offset_ = offset;
    free_size_ = size;
  }

  std::uint64_t add(const std::string& text) {
    if (const auto known = added_.find(text); known != added_.end()) return known->second;
    std::uint64_t offset = bytes_.size();
    if (text.size() < free_size_) {
      offset = free_offset_;
      free_size_ = 0;
    } else {
      bytes_.resize(offset + text.size() + 1);
    }
    copy_bytes(bytes_of(text), std::span(bytes_).subspan(offset));
    return added_[text] = offset;
  }

 private:
  ByteBuffer bytes_;
  std::size_t old_size_;
  std::uint64_t free_offset_ = 0;
  std::uint64_t free_size_ = 0;
  std::map<std::string, std::uint64_t> added_;
};

// Leaves no trace of the build machine's folders. Linkers let a name share the tail of a longer
// string, so a tail that spells any name in use is spared.
void erase_run_path(const ByteSource& file, const ElfFile& elf, std::uint64_t offset,
                    StringTable& strings) {
  const std::string old = strings.at(offset);
  if (offset == 0 || old.empty() || strings.bytes()[offset - 1] != 0) return;
  std::size_t shared = 0;
  const auto spare = [&](std::string_view name) {
    if (old.ends_with(name)) shared = std::max(shared, name.size());
  };
  for_each_dynamic_symbol(file, elf, [&](const ElfSymbol& symbol) { spare(symbol.name); });
  for (const auto& need : elf.version_needs) spare(need.version);
  for (const auto& definition : elf.version_definitions) spare(definition.version);
  for (const Elf64_Dyn& entry : elf.dynamic) {
    constexpr std::int64_t names[] = {DT_NEEDED, DT_SONAME, DT_AUXILIARY, DT_FILTER,
                                      DT_AUDIT,  DT_CONFIG, DT_DEPAUDIT};
    if (std::ranges::count(names, entry.d_tag) != 0) spare(strings.at(entry.d_un.d_val));
  }
  strings.erase(offset, old.size() - shared);
}

void set_entry(ElfFile& elf, std::int64_t tag, std::uint64_t value) {
  const auto found = std::ranges::find(elf.dynamic, tag, &Elf64_Dyn::d_tag);
  (found != elf.dynamic.end() ? *found : elf.dynamic.emplace_back()) = {tag, {value}};
}

void add_entries(ElfFile& elf, const ElfChanges& changes, StringTable& strings) {
  for (const std::string& name : changes.added_libraries) {
    const auto last =
        std::ranges::find(elf.dynamic.rbegin(), elf.dynamic.rend(), DT_NEEDED, &Elf64_Dyn::d_tag);
    elf.dynamic.insert(last.base(), {DT_NEEDED, {strings.add(name)}});
  }
  if (changes.more_run_path.empty()) return;
  const std::int64_t tag = elf.dynamic_value(DT_RUNPATH) ? DT_RUNPATH : DT_RPATH;
  const std::string old = elf.dynamic_value(tag) ? strings.at(*elf.dynamic_value(tag)) : "";
  set_entry(elf, tag,
            strings.add(old + (old.empty() ? "" : ":") + join(changes.more_run_path, ":")));
}

void change_entries(const ByteSource& file, ElfFile& elf, const ElfChanges& changes,
                    StringTable& strings) {
  if (changes.run_path) {
    for (const std::int64_t tag : {DT_RPATH, DT_RUNPATH}) {
      if (const auto offset = elf.dynamic_value(tag)) erase_run_path(file, elf, *offset, strings);
    }
    std::erase_if(elf.dynamic, is_run_path);
    if (!changes.run_path->empty()) {
      set_entry(elf, DT_RPATH, strings.add(join(*changes.run_path, ":")));
    }
  }
  if (changes.soname) set_entry(elf, DT_SONAME, strings.add(*changes.soname));
  std::erase_if(elf.dynamic, [&](const Elf64_Dyn& entry) {
    return entry.d_tag == DT_NEEDED &&
           changes.removed_libraries.contains(strings.at(entry.d_un.d_val));
  });
  for (Elf64_Dyn& entry : elf.dynamic) {
    if (entry.d_tag != DT_NEEDED) continue;
    const auto renamed = changes.renamed_libraries.find(strings.at(entry.d_un.d_val));
    if (renamed != changes.renamed_libraries.end()) entry.d_un.d_val = strings.add(renamed->second);
  }
}

Elf64_Shdr* section_at(ElfFile& elf, std::uint32_t type, std::uint64_t address) {
  for (ElfSection& section : elf.sections) {
    if (section.header.sh_type == type && section.header.sh_addr == address) return &section.header;
  }
  return nullptr;
}

Elf64_Phdr& dynamic_segment(ElfFile& elf) {
  return *std::ranges::find(elf.segments, PT_DYNAMIC, &Elf64_Phdr::p_type);
}

void move_strings(ElfFile& elf, const StringTable& strings, AddedSegment& segment, FileEdit& edit) {
  const AddedSegment::Place place = segment.reserve(strings.bytes().size());
  edit.write(place.offset, strings.bytes());
  if (Elf64_Shdr* section = section_at(elf, SHT_STRTAB, *elf.dynamic_value(DT_STRTAB))) {
    relocate(*section, place, strings.bytes().size());
  }
  set_entry(elf, DT_STRTAB, place.address);
  set_entry(elf, DT_STRSZ, strings.bytes().size());
}

void move_dynamic(ElfFile& elf, AddedSegment& segment) {
  const std::uint64_t size = (elf.dynamic.size() + 1) * sizeof(Elf64_Dyn);
  const AddedSegment::Place place = segment.reserve(size, /*writable=*/true);
  if (Elf64_Shdr* section = section_at(elf, SHT_DYNAMIC, dynamic_segment(elf).p_vaddr)) {
    relocate(*section, place, size);
  }
  relocate(dynamic_segment(elf), place, size);
}

std::optional<ElfPointers> changed_pointers(const ByteSource& file, const ElfFile& elf,
                                            const ElfChanges& changes, StringTable& strings) {
  if (changes.moved_addresses.empty() && changes.imported_addresses.empty()) return std::nullopt;
  ElfPointers pointers(file, elf);
  pointers.move(changes.moved_addresses);
  std::map<std::uint64_t, std::uint32_t> names;
  for (const auto& [address, name] : changes.imported_addresses)
    names[address] = static_cast<std::uint32_t>(strings.add(name));
  pointers.import(names);
  return pointers;
}

// In its place, or with a segment, at that one's end.
void write_table(ElfFile& elf, std::int64_t tag, std::uint32_t section_type, Bytes table,
                 AddedSegment* segment, FileEdit& edit) {
  const auto address = elf.dynamic_value(tag);
  if (!address || table.empty()) return;
  if (segment == nullptr) return edit.write(elf.offset_of(*address), table);
  const AddedSegment::Place place = segment->reserve(table.size());
  edit.write(place.offset, table);
  if (Elf64_Shdr* section = section_at(elf, section_type, *address)) {
    edit.zero(elf.offset_of(*address), std::min<std::uint64_t>(section->sh_size, table.size()));
    relocate(*section, place, table.size());
  }
  set_entry(elf, tag, place.address);
}

void write_pointers(ElfFile& elf, const ElfPointers& pointers, AddedSegment* segment,
                    FileEdit& edit) {
  write_table(elf, DT_RELA, SHT_RELA, bytes_of_records<Elf64_Rela>(pointers.relocations()), nullptr,
              edit);
  write_table(elf, DT_SYMTAB, SHT_DYNSYM, bytes_of_records<Elf64_Sym>(pointers.symbols()), segment,
              edit);
  write_table(elf, DT_VERSYM, SHT_GNU_versym, bytes_of_records<std::uint16_t>(pointers.versions()),
              segment, edit);
  if (elf.dynamic_value(DT_RELACOUNT))
    set_entry(elf, DT_RELACOUNT, pointers.leading_relative_count());
}

void change_names(const ByteSource& file, ElfFile& elf, const ElfChanges& changes, FileEdit& edit) {
  if (!elf.dynamic_value(DT_STRTAB)) throw Error("the ELF file is not dynamically linked");
  const std::uint64_t old_strings = elf.offset_of(*elf.dynamic_value(DT_STRTAB));
  StringTable strings(read_dynamic_strings(file, elf));
  change_entries(file, elf, changes, strings);
  add_entries(elf, changes, strings);
  const std::optional<ElfPointers> pointers = changed_pointers(file, elf, changes, strings);
  const bool has_new_symbols = !changes.imported_addresses.empty();
  // The loader also matches each library's version needs to it by name.
  std::map<std::uint64_t, std::uint32_t> version_files;
  for (const ElfVersionNeed& need : elf.version_needs) {
    const auto renamed = changes.renamed_libraries.find(need.library);
    if (renamed == changes.renamed_libraries.end()) continue;
    version_files[need.record_offset + offsetof(Elf64_Verneed, vn_file)] =
        static_cast<std::uint32_t>(strings.add(renamed->second));
  }

  // Most linkers leave spare entries; lld leaves none.
  const bool entries_fit = elf.dynamic.size() < dynamic_segment(elf).p_filesz / sizeof(Elf64_Dyn);
  if (strings.grew() && entries_fit) {
    edit.zero(old_strings, strings.old_part().size());
  } else {
    // Still in use, if only by code that reads the old entries through _DYNAMIC.
    edit.write(old_strings, strings.old_part());
  }
  std::optional<AddedSegment> segment;
  if (strings.grew() || !entries_fit || has_new_symbols || changes.spare_segment) {
    segment.emplace(file, elf, edit, changes.spare_segment);
    if (strings.grew()) move_strings(elf, strings, *segment, edit);
    if (!entries_fit) move_dynamic(elf, *segment);
  }
  if (pointers) write_pointers(elf, *pointers, has_new_symbols ? &segment.value() : nullptr, edit);
  for (const auto& [offset, name] : version_files) {
    edit.write(segment ? segment->moved(offset) : offset, bytes_of_record(name));
  }
  edit.zero(dynamic_segment(elf).p_offset, dynamic_segment(elf).p_filesz);
  edit.write(dynamic_segment(elf).p_offset, bytes_of_records<Elf64_Dyn>(elf.dynamic));
}

}  // namespace

FileEdit patch_elf(const ByteSource& file, const ElfFile& original, const ElfChanges& changes) {
  ElfFile elf = original;
  const bool strip = changes.strip && has_strippable_sections(elf);
  require_range(0, loaded_size(elf), file.size());
  FileEdit edit(strip ? loaded_size(elf) : file.size());
  if (changes.changes_names()) change_names(file, elf, changes, edit);

  if (strip) {
    strip_sections(file, elf, edit);
  } else if (!elf.sections.empty()) {
    std::vector<Elf64_Shdr> headers = collect(elf.sections, &ElfSection::header);
    edit.write(elf.header.e_shoff, bytes_of_records<Elf64_Shdr>(headers));
  }
  edit.write(elf.header.e_phoff, bytes_of_records<Elf64_Phdr>(elf.segments));
  edit.write(0, bytes_of_record(elf.header));
  return edit;
}

}  // namespace kw
