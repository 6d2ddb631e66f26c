#include "format/elf/opened_names.h"

#include <algorithm>

#include "base/text.h"
#include "format/elf/elf_symbols.h"

namespace kw {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t piece_size = std::uint64_t{256} << 10;
constexpr std::uint64_t longest_name = 255;
// No real library comes near it.
constexpr std::size_t most_names = 4096;
constexpr std::string_view name_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-%";

bool calls_dlopen(const ByteSource& file, const ElfFile& elf) {
  bool calls = false;
  for_each_dynamic_symbol(file, elf, [&](const ElfSymbol& symbol) {
    calls |= !symbol.defined && (symbol.name == "dlopen" || symbol.name == "dlmopen");
  });
  return calls;
}

// A name ends its string, but need not begin it: a folder may come first, and linkers let a string
// share the tail of a longer one.
void add_names(std::string_view text, OpenedNames& names) {
  for (auto at = text.find(".so"); at != text.npos && names.globs.size() < most_names;) {
    const std::size_t start = text.find_last_not_of(name_letters, at) + 1;
    const std::size_t end = text.find_first_not_of(name_letters, at);
    if (end == text.npos) return;
    if (text[end] == '\0' && start < at && end - start <= longest_name &&
        (end == at + 3 || text[at + 3] == '.' || text[at + 3] == '%')) {
      std::string glob(text.substr(start, end - start));
      for (const char* conversion : {"%s", "%d", "%u", "%i"})
        glob = replace_all(glob, conversion, "*");
      names.globs.insert(std::move(glob));
    }
    at = text.find(".so", end);
  }
}

}  // namespace

OpenedNames read_opened_names(const ByteSource& file, const ElfFile& elf) {
  OpenedNames names;
  const ElfSection* section = elf.find_section(".rodata");
  if (section == nullptr || section->header.sh_type != SHT_PROGBITS || !calls_dlopen(file, elf))
    return names;
  const SliceSource strings(file, section->header.sh_offset, section->header.sh_size);
  ByteBuffer piece;
  for (std::uint64_t at = 0; at < strings.size(); at += piece_size) {
    // Pieces overlap, so that each name is whole in one of them.
    piece.resize(std::min(piece_size + longest_name + 1, strings.size() - at));
    strings.read(at, piece);
    const std::string_view text = text_of(piece);
    add_names(
        text.substr(at == 0 ? 0 : std::min(text.find_first_not_of(name_letters), text.size())),
        names);
    names.appends_versions |= contains(text, "%s.%d\0"sv);
  }
  return names;
}

}  // namespace kw
