#include "compile/verify/object_match.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "compile/verify/module_id.h"
#include "compile/words.h"
#include "format/elf/elf.h"

namespace kw::cc {
namespace {

bool is_local(const Elf64_Sym& symbol) {
  return ELF64_ST_BIND(symbol.st_info) == STB_LOCAL;
}

bool is_in_section(const Elf64_Sym& symbol) {
  return symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < SHN_LORESERVE;
}

struct Object {
  explicit Object(const ObjectToMatch& object) : bytes(object.bytes), module_id(object.module_id) {
    const MemorySource source(bytes_of(bytes));
    sections = read_elf(source).sections;
    if (sections.size() >= SHN_LORESERVE) throw Error("it has too many sections to be verified");
    for (std::size_t at = 0; at < sections.size(); ++at) {
      const Elf64_Shdr& header = sections[at].header;
      if (header.sh_type == SHT_SYMTAB) {
        symbols =
            source.read_array<Elf64_Sym>(header.sh_offset, header.sh_size / sizeof(Elf64_Sym));
        names = content(header.sh_link);
      } else if (header.sh_type == SHT_RELA) {
        relocations[header.sh_info] =
            source.read_array<Elf64_Rela>(header.sh_offset, header.sh_size / sizeof(Elf64_Rela));
      } else if ((header.sh_flags & SHF_ALLOC) != 0) {
        loaded[plain(sections[at].name)].push_back(at);
      }
    }
    for (const Elf64_Sym& symbol : symbols) {
      if (!is_local(symbol) && symbol.st_shndx != SHN_UNDEF) exported[name_of(symbol)] = symbol;
    }
  }

  std::string plain(std::string_view text) const { return without_module_id(text, module_id); }
  std::string name_of(const Elf64_Sym& symbol) const {
    return plain(string_at(bytes_of(names), symbol.st_name));
  }
  std::string_view content(std::size_t section) const {
    const Elf64_Shdr& header = sections.at(section).header;
    return header.sh_type == SHT_NOBITS ? "" : bytes.substr(header.sh_offset, header.sh_size);
  }

  // The string or number that a relocation points to, if the linker may merge it with its like.
  std::optional<std::string> constant_at(const Elf64_Sym& symbol, std::int64_t addend) const {
    const Elf64_Shdr& header = sections.at(symbol.st_shndx).header;
    if ((header.sh_flags & SHF_MERGE) == 0 || header.sh_entsize == 0) return std::nullopt;
    const bool is_section = ELF64_ST_TYPE(symbol.st_info) == STT_SECTION;
    const std::string_view rest =
        content(symbol.st_shndx).substr(is_section ? addend : symbol.st_value);
    std::size_t size = header.sh_entsize;
    const std::string end(size, '\0');
    while ((header.sh_flags & SHF_STRINGS) != 0 && size < rest.size() &&
           !rest.substr(0, size).ends_with(end)) {
      size += end.size();
    }
    return format("{} {}", is_section ? 0 : addend, plain(rest.substr(0, size)));
  }

  std::string_view bytes;
  std::string_view module_id;
  std::string_view names;
  std::vector<ElfSection> sections;
  std::vector<Elf64_Sym> symbols;
  std::map<std::size_t, std::vector<Elf64_Rela>> relocations;
  std::map<std::string, std::vector<std::size_t>> loaded;
  std::map<std::string, Elf64_Sym> exported;
};

// Only unwinding information, which is not followed, leads to a function's exception table.
std::string exception_table_of(std::string_view section) {
  if (section == ".text") return ".gcc_except_table";
  if (!consume(section, ".text.")) return "";
  for (const std::string_view group : {"unlikely.", "startup.", "hot.", "exit."})
    consume(section, group);
  return format(".gcc_except_table.{}", section);
}

class Matcher {
 public:
  Matcher(const ObjectToMatch& ours, const ObjectToMatch& plain, Fatbins fatbins)
      : ours_(ours), plain_(plain), fatbins_(fatbins) {}

  std::string difference() {
    for (const auto& [name, symbol] : plain_.exported) {
      const bool is_strong = ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL;
      if (is_strong && !ours_.exported.contains(name)) return name + " is missing";
    }
    for (const auto& [name, symbol] : ours_.exported) {
      const auto other = plain_.exported.find(name);
      if (other == plain_.exported.end()) return name + " is one too many";
      if (!same_definition(symbol, other->second)) return "in " + name;
    }
    for (const Object* object : {&ours_, &plain_}) {
      for (const auto& entry : object->loaded) {
        const bool is_reached = starts_with_one_of(
            entry.first,
            ".text .data .bss .rodata .tdata .tbss .eh_frame .sframe .gcc_except_table .note");
        if (!is_reached && !pair_by_name(entry.first, entry.first)) return "in " + entry.first;
      }
    }
    while (!waiting_.empty()) {
      const auto [one, other] = waiting_.back();
      waiting_.pop_back();
      if (!same_section(one, other)) return "in " + ours_.sections[one].name;
    }
    return "";
  }

 private:
  void pair(std::size_t one, std::size_t other) {
    if (paired_.emplace(one, other).second) waiting_.emplace_back(one, other);
  }

  bool pair_by_name(const std::string& our_name, const std::string& plain_name) {
    const auto ours = ours_.loaded.find(our_name);
    const auto plain = plain_.loaded.find(plain_name);
    const bool has = ours != ours_.loaded.end();
    if (has != (plain != plain_.loaded.end())) return false;
    if (has && ours->second.size() != plain->second.size()) return false;
    for (std::size_t at = 0; has && at < ours->second.size(); ++at) {
      pair(ours->second[at], plain->second[at]);
    }
    return true;
  }

  bool same_definition(const Elf64_Sym& one, const Elf64_Sym& other) {
    if (one.st_info != other.st_info || one.st_other != other.st_other ||
        one.st_value != other.st_value) {
      return false;
    }
    if (!is_in_section(one) || !is_in_section(other)) {
      return one.st_shndx == other.st_shndx && one.st_size == other.st_size;
    }
    pair(one.st_shndx, other.st_shndx);
    return true;
  }

  bool same_relocation(const Elf64_Rela& one, const Elf64_Rela& other) {
    if (one.r_offset != other.r_offset || ELF64_R_TYPE(one.r_info) != ELF64_R_TYPE(other.r_info)) {
      return false;
    }
    const Elf64_Sym& target = ours_.symbols.at(ELF64_R_SYM(one.r_info));
    const Elf64_Sym& other_target = plain_.symbols.at(ELF64_R_SYM(other.r_info));
    if (is_local(target) && is_local(other_target) && is_in_section(target) &&
        is_in_section(other_target)) {
      if (const auto constant = ours_.constant_at(target, one.r_addend)) {
        return constant == plain_.constant_at(other_target, other.r_addend);
      }
    } else if (ours_.name_of(target) != plain_.name_of(other_target)) {
      return false;
    }
    return one.r_addend == other.r_addend && same_definition(target, other_target);
  }

  bool same_section(std::size_t one, std::size_t other) {
    const ElfSection& section = ours_.sections.at(one);
    const ElfSection& other_section = plain_.sections.at(other);
    if (fatbins_ == Fatbins::ignored && is_one_of(section.name, ".nv_fatbin __nv_relfatbin")) {
      return section.name == other_section.name;
    }
    const Elf64_Shdr& header = section.header;
    const Elf64_Shdr& other_header = other_section.header;
    return header.sh_type == other_header.sh_type && header.sh_flags == other_header.sh_flags &&
           header.sh_addralign == other_header.sh_addralign &&
           (header.sh_type != SHT_NOBITS || header.sh_size == other_header.sh_size) &&
           ours_.plain(ours_.content(one)) == plain_.plain(plain_.content(other)) &&
           pair_by_name(exception_table_of(ours_.plain(section.name)),
                        exception_table_of(plain_.plain(other_section.name))) &&
           std::ranges::equal(ours_.relocations[one], plain_.relocations[other],
                              [&](const auto& a, const auto& b) { return same_relocation(a, b); });
  }

  Object ours_;
  Object plain_;
  Fatbins fatbins_;
  std::set<std::pair<std::size_t, std::size_t>> paired_;
  std::vector<std::pair<std::size_t, std::size_t>> waiting_;
};

}  // namespace

std::string difference_of_objects(const ObjectToMatch& ours, const ObjectToMatch& plain,
                                  Fatbins fatbins) {
  return Matcher(ours, plain, fatbins).difference();
}

bool has_machine_code(std::string_view bytes) {
  return bytes.starts_with(ELFMAG) &&
         !contains_one_of(bytes, ".gnu.lto_ .llvm.lto __CLANG_OFFLOAD_BUNDLE__hip-");
}

}  // namespace kw::cc
