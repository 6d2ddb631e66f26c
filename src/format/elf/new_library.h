// Writes a small shared library without a linker.
//
// | Segment   | Holds                                                          |
// |-----------|----------------------------------------------------------------|
// | read-only | the headers                                                    |
// | writable  | .dynsym, .data, .dynstr, .hash, .rela.dyn and .dynamic         |
// | payload   | one section of code or of constants, at a fixed address        |
#pragma once

#include <string>
#include <vector>

#include "format/elf/elf.h"
#include "format/splice.h"

namespace kw {

struct NewLibrary {
  struct Symbol {
    std::string name;
    // In the payload. Nothing for another library's symbol, which may be absent.
    std::optional<std::uint64_t> offset;
  };

  std::uint16_t machine = EM_NONE;
  std::string soname;
  std::vector<std::string> needed;
  std::vector<std::string> run_path;
  std::vector<Symbol> symbols;
  // Writable. It follows a word for each symbol, in which the loader puts an undefined one's
  // address.
  ByteBuffer data;
  // `.text` is executable, and starts with the library's constructor.
  std::string payload_section;
  Splice payload;

  // Addresses, from where the library is loaded. The last two depend on the number of symbols.
  static constexpr std::uint64_t payload_address = std::uint64_t{64} << 20;
  static std::uint64_t address_of_value(std::size_t symbol);
  std::uint64_t address_of_word(std::size_t symbol) const;
  std::uint64_t address_of_data() const { return address_of_word(symbols.size()); }

  Splice write() const;
};

}  // namespace kw
