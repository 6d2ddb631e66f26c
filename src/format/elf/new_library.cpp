#include "format/elf/new_library.h"

#include <cstddef>

#include "base/error.h"
#include "base/text.h"
#include "format/elf/elf_pointers.h"

namespace kw {

namespace {

constexpr std::uint64_t headers_size = 0x200;
// From a table's place in the file to its address. It is a whole page on every CPU.
constexpr std::uint64_t table_shift = 0x10000;

enum NewSection : std::uint8_t {
  dynsym_index = 1,
  dynstr_index = 3,
  payload_index = 7,
  names_index
};

std::uint32_t add_string(ByteBuffer& table, const std::string& text) {
  const auto offset = static_cast<std::uint32_t>(table.size());
  append(table, bytes_of({text.c_str(), text.size() + 1}));
  return offset;
}

// As the System V ABI defines it.
std::uint32_t symbol_hash(std::string_view name) {
  std::uint32_t hash = 0;
  for (const std::uint8_t letter : bytes_of(name)) {
    hash = (hash << 4) + letter;
    hash = (hash ^ ((hash >> 24) & 0xF0)) & 0x0FFFFFFF;
  }
  return hash;
}

std::vector<std::uint32_t> hash_table(const std::vector<NewLibrary::Symbol>& symbols) {
  const auto count = static_cast<std::uint32_t>(symbols.size() + 1);
  std::vector<std::uint32_t> table(2 + (std::size_t{2} * count));
  table[0] = table[1] = count;
  for (std::uint32_t i = 1; i < count; ++i)
    table[2 + count + i] = std::exchange(table[2 + (symbol_hash(symbols[i - 1].name) % count)], i);
  return table;
}

class LibraryWriter {
 public:
  explicit LibraryWriter(const NewLibrary& library) : library_(library) {}

  Splice write() {
    add_tables();
    if (front_.size() + table_shift > NewLibrary::payload_address)
      throw Error("it has too many symbols");
    const std::uint64_t page = library_.machine == EM_X86_64 ? 0x1000 : 0x10000;
    const std::uint64_t offset = align_up(front_.size(), page);
    const std::uint64_t size = library_.payload.size();
    sections_.push_back({add_string(names_, library_.payload_section), SHT_PROGBITS,
                         is_code() ? SHF_ALLOC | SHF_EXECINSTR : std::uint64_t{SHF_ALLOC},
                         NewLibrary::payload_address, offset, size, 0, 0, 0x1000, 0});
    const std::uint32_t own_name = add_string(names_, ".shstrtab");
    sections_.push_back({own_name, SHT_STRTAB, 0, 0, offset + size, names_.size(), 0, 0, 1, 0});
    const std::uint64_t section_table = align_up(offset + size + names_.size(), 8);
    write_headers(page, section_table);

    Splice file(front_);
    file.pad_to(offset);
    file.append(library_.payload);
    file.append(Splice(names_));
    file.pad_to(section_table);
    file.append(Splice(bytes_of_records<Elf64_Shdr>(sections_)));
    return file;
  }

 private:
  bool is_code() const { return library_.payload_section == ".text"; }

  // Returns its address.
  std::uint64_t add(const std::string& name, std::uint32_t type, Bytes bytes,
                    std::uint32_t link = 0, std::uint64_t entry_size = 0) {
    const std::uint64_t offset = align_up(front_.size(), 8);
    front_.resize(offset);
    append(front_, bytes);
    sections_.push_back({add_string(names_, name), type, SHF_ALLOC | SHF_WRITE,
                         offset + table_shift, offset, bytes.size(), link,
                         type == SHT_DYNSYM ? 1U : 0U, 8, entry_size});
    return offset + table_shift;
  }

  void add_tables() {
    ByteBuffer strings(1);
    std::vector<Elf64_Sym> symbols(1);
    std::vector<Elf64_Rela> relocations;
    for (const auto& [name, offset] : library_.symbols) {
      Elf64_Sym symbol{.st_name = add_string(strings, name),
                       .st_info = ELF64_ST_INFO(STB_WEAK, STT_NOTYPE)};
      if (offset) {
        symbol.st_info = ELF64_ST_INFO(STB_GLOBAL, is_code() ? STT_FUNC : STT_OBJECT);
        symbol.st_shndx = payload_index;
        symbol.st_value = NewLibrary::payload_address + *offset;
      } else {
        relocations.push_back({library_.address_of_word(symbols.size() - 1),
                               ELF64_R_INFO(symbols.size(), address_relocation(library_.machine)),
                               0});
      }
      symbols.push_back(symbol);
    }
    std::vector<Elf64_Dyn> dynamic;
    const auto set = [&](std::int64_t tag, std::uint64_t value) {
      dynamic.push_back({tag, {value}});
    };
    for (const std::string& name : library_.needed) set(DT_NEEDED, add_string(strings, name));
    if (!library_.soname.empty()) set(DT_SONAME, add_string(strings, library_.soname));
    if (!library_.run_path.empty())
      set(DT_RPATH, add_string(strings, join(library_.run_path, ":")));
    if (is_code()) set(DT_INIT, NewLibrary::payload_address);

    set(DT_SYMTAB, add(".dynsym", SHT_DYNSYM, bytes_of_records<Elf64_Sym>(symbols), dynstr_index,
                       sizeof(Elf64_Sym)));
    set(DT_SYMENT, sizeof(Elf64_Sym));
    ByteBuffer data(library_.symbols.size() * sizeof(std::uint64_t));
    append(data, library_.data);
    add(".data", SHT_PROGBITS, data);
    set(DT_STRTAB, add(".dynstr", SHT_STRTAB, strings));
    set(DT_STRSZ, strings.size());
    set(DT_HASH,
        add(".hash", SHT_HASH, bytes_of_records<std::uint32_t>(hash_table(library_.symbols)),
            dynsym_index, 4));
    const std::uint64_t table =
        add(".rela.dyn", SHT_RELA, bytes_of_records<Elf64_Rela>(relocations), dynsym_index,
            sizeof(Elf64_Rela));
    if (!relocations.empty()) {
      set(DT_RELA, table);
      set(DT_RELASZ, relocations.size() * sizeof(Elf64_Rela));
      set(DT_RELAENT, sizeof(Elf64_Rela));
    }
    set(DT_NULL, 0);
    add(".dynamic", SHT_DYNAMIC, bytes_of_records<Elf64_Dyn>(dynamic), dynstr_index,
        sizeof(Elf64_Dyn));
  }

  void write_headers(std::uint64_t page, std::uint64_t section_table) {
    const auto segment = [](std::uint32_t type, std::uint32_t flags, const Elf64_Shdr& range,
                            std::uint64_t alignment) {
      return Elf64_Phdr{type,          flags,         range.sh_offset, range.sh_addr,
                        range.sh_addr, range.sh_size, range.sh_size,   alignment};
    };
    const std::vector<Elf64_Phdr> segments = {
        segment(PT_LOAD, PF_R, {.sh_size = headers_size}, page),
        segment(PT_LOAD, PF_R | PF_W,
                {.sh_addr = headers_size + table_shift,
                 .sh_offset = headers_size,
                 .sh_size = front_.size() - headers_size},
                page),
        segment(PT_LOAD, is_code() ? PF_R | PF_X : PF_R, sections_[payload_index], page),
        segment(PT_DYNAMIC, PF_R | PF_W, sections_[payload_index - 1], 8),
        segment(PT_GNU_STACK, PF_R | PF_W, {}, 16)};
    const Elf64_Ehdr header{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = library_.machine,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof(Elf64_Ehdr),
        .e_shoff = section_table,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = static_cast<std::uint16_t>(segments.size()),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = names_index + 1,
        .e_shstrndx = names_index};
    copy_bytes(bytes_of_record(header), front_);
    copy_bytes(bytes_of_records<Elf64_Phdr>(segments), std::span(front_).subspan(sizeof header));
  }

  const NewLibrary& library_;
  // All that comes before the payload.
  ByteBuffer front_ = ByteBuffer(headers_size);
  ByteBuffer names_ = ByteBuffer(1);
  std::vector<Elf64_Shdr> sections_ = std::vector<Elf64_Shdr>(1);
};

}  // namespace

std::uint64_t NewLibrary::address_of_value(std::size_t symbol) {
  return headers_size + table_shift + ((symbol + 1) * sizeof(Elf64_Sym)) +
         offsetof(Elf64_Sym, st_value);
}

std::uint64_t NewLibrary::address_of_word(std::size_t symbol) const {
  return headers_size + table_shift + ((symbols.size() + 1) * sizeof(Elf64_Sym)) +
         (symbol * sizeof(std::uint64_t));
}

Splice NewLibrary::write() const {
  return LibraryWriter(*this).write();
}

}  // namespace kw
