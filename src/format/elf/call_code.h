// Machine code for functions that only call others and test what they return, on x86-64 and
// aarch64.
//
// It lets any machine write a library for either CPU, with no compiler. A function keeps its
// library's base in rbx or x19, and the result of the last step in rax or x0.
#pragma once

#include <vector>

#include "format/byte_source.h"

namespace kw {

class CallCode {
 public:
  // A number, or with an address in the library, that address or the word that lies there.
  struct Operand {
    enum class Kind : std::uint8_t { number, address, word };
    Kind kind = Kind::number;
    std::uint64_t value = 0;

    Operand word() const { return {Kind::word, value}; }
  };
  enum class When : std::uint8_t { always, zero, not_zero };
  using Label = std::size_t;

  // The code will lie at `address` in its library. Every address and number must fit in 31 bits.
  CallCode(std::uint16_t machine, std::uint64_t address);

  // Returns the function's offset.
  std::uint64_t begin_function();
  // Returns the result.
  void leave();

  // Each of these sets the result. A call takes up to six arguments.
  void call(Operand function, const std::vector<Operand>& arguments);
  void load(Operand operand) { load_into(result_register(), operand); }
  void dereference();
  // After a function that returns an `int`.
  void keep_low_half();
  void subtract_library_base();

  void store(Operand place);

  Label new_label();
  void place(Label label);
  // By the result, which it keeps.
  void jump(When when, Label label);

  ByteBuffer finish();

 private:
  static unsigned result_register() { return 0; }
  void load_into(unsigned target, Operand operand);
  void emit(std::initializer_list<std::uint8_t> bytes);
  void emit_word(std::uint64_t word);
  void emit_number(unsigned target, std::uint64_t number);
  void emit_either(std::initializer_list<std::uint8_t> x86,
                   std::initializer_list<std::uint32_t> arm);

  bool is_x86_;
  std::uint64_t address_;
  ByteBuffer code_;
  std::vector<std::size_t> labels_;
  // Where each jump's distance goes.
  std::vector<std::pair<std::size_t, Label>> jumps_;
};

}  // namespace kw
