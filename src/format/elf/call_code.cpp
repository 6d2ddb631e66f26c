#include "format/elf/call_code.h"

#include <elf.h>

#include <array>

namespace kw {

namespace {

// rdi, rsi, rdx, rcx, r8 and r9.
constexpr std::array<unsigned, 6> x86_arguments = {7, 6, 2, 1, 8, 9};
constexpr unsigned x86_callee = 11;
// x16 and x17, which any call may overwrite.
constexpr unsigned arm_scratch = 16;
constexpr unsigned arm_callee = 17;

}  // namespace

CallCode::CallCode(std::uint16_t machine, std::uint64_t address)
    : is_x86_(machine == EM_X86_64), address_(address) {}

void CallCode::emit(std::initializer_list<std::uint8_t> bytes) {
  code_.insert(code_.end(), bytes);
}

void CallCode::emit_word(std::uint64_t word) {
  append(code_, bytes_of_record(static_cast<std::uint32_t>(word)));
}

void CallCode::emit_either(std::initializer_list<std::uint8_t> x86,
                           std::initializer_list<std::uint32_t> arm) {
  if (is_x86_) return emit(x86);
  for (const std::uint32_t word : arm) emit_word(word);
}

void CallCode::emit_number(unsigned target, std::uint64_t number) {
  emit_word(0xD2800000 | ((number & 0xFFFF) << 5) | target);  // movz
  emit_word(0xF2A00000 | ((number >> 16) << 5) | target);     // movk, lsl 16
}

std::uint64_t CallCode::begin_function() {
  const std::uint64_t start = code_.size();
  if (is_x86_) {
    emit({0x53, 0x48, 0x8D, 0x1D});  // push rbx; lea rbx, [rip + n]
    emit_word(0 - (address_ + code_.size() + 4));
    return start;
  }
  // stp x29, x30, [sp, -32]!; mov x29, sp; str x19, [sp, 16]; adr x19, .
  emit_either({}, {0xA9BE7BFD, 0x910003FD, 0xF9000BF3, 0x10000013});
  emit_number(arm_scratch, address_ + code_.size() - 4);
  emit_word(0xCB100273);  // sub x19, x19, x16
  return start;
}

void CallCode::leave() {
  // pop rbx; ret. ldr x19, [sp, 16]; ldp x29, x30, [sp], 32; ret.
  emit_either({0x5B, 0xC3}, {0xF9400BF3, 0xA8C27BFD, 0xD65F03C0});
}

void CallCode::load_into(unsigned target, Operand operand) {
  using enum Operand::Kind;
  if (!is_x86_) {
    emit_number(operand.kind == number ? target : arm_scratch, operand.value);
    // add target, x19, x16, or ldr target, [x19, x16]
    if (operand.kind != number)
      emit_word((operand.kind == address ? 0x8B100260 : 0xF8706A60) | target);
    return;
  }
  const auto byte = [](unsigned value) { return static_cast<std::uint8_t>(value); };
  if (operand.kind == number) {
    emit({byte(0x40 | (target >> 3)), byte(0xB8 | (target & 7))});  // mov target, n
  } else {
    // lea or mov target, [rbx + n]
    emit({byte(0x48 | (target >> 3 << 2)), byte(operand.kind == address ? 0x8D : 0x8B),
          byte(0x83 | ((target & 7) << 3))});
  }
  emit_word(operand.value);
}

void CallCode::call(Operand function, const std::vector<Operand>& arguments) {
  for (unsigned i = 0; i < arguments.size(); ++i)
    load_into(is_x86_ ? x86_arguments.at(i) : i, arguments[i]);
  load_into(is_x86_ ? x86_callee : arm_callee, function);
  // xor eax, eax, as a variadic function wants; call r11. blr x17.
  emit_either({0x31, 0xC0, 0x41, 0xFF, 0xD3}, {0xD63F0220});
}

void CallCode::dereference() {
  emit_either({0x48, 0x8B, 0x00}, {0xF9400000});
}

void CallCode::keep_low_half() {
  emit_either({0x89, 0xC0}, {0x2A0003E0});
}

void CallCode::subtract_library_base() {
  emit_either({0x48, 0x29, 0xD8}, {0xCB130000});
}

void CallCode::store(Operand place) {
  if (is_x86_) {
    emit({0x48, 0x89, 0x83});  // mov [rbx + n], rax
    return emit_word(place.value);
  }
  emit_number(arm_scratch, place.value);
  emit_word(0xF8306A60);  // str x0, [x19, x16]
}

CallCode::Label CallCode::new_label() {
  labels_.push_back(0);
  return labels_.size() - 1;
}

void CallCode::place(Label label) {
  labels_.at(label) = code_.size();
}

void CallCode::jump(When when, Label label) {
  // test rax, rax; jz or jnz. On aarch64, cbnz or cbz steps over the jump, which reaches further.
  if (when == When::zero) emit_either({0x48, 0x85, 0xC0, 0x0F, 0x84}, {0xB5000040});
  if (when == When::not_zero) emit_either({0x48, 0x85, 0xC0, 0x0F, 0x85}, {0xB4000040});
  if (when == When::always) emit_either({0xE9}, {});
  jumps_.emplace_back(code_.size(), label);
  emit_word(0);
}

ByteBuffer CallCode::finish() {
  for (const auto& [at, label] : jumps_) {
    const auto distance = static_cast<std::uint32_t>(labels_.at(label) - at);
    const std::uint32_t word = is_x86_ ? distance - 4 : 0x14000000 | ((distance >> 2) & 0x03FFFFFF);
    copy_bytes(bytes_of_record(word), std::span(code_).subspan(at));
  }
  return std::move(code_);
}

}  // namespace kw
