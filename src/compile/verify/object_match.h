// Whether two relocatable objects hold the same program.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kw::cc {

struct ObjectToMatch {
  std::string_view bytes;
  // Of nvcc's; see module_id.h.
  std::string_view module_id;
};

enum class Fatbins : std::uint8_t { compared, ignored };

// Follows the relocations from all that a linker or a loader would take, and compares the sections
// that it reaches. Their order, private names and debug information do not count. `plain` may have
// more weak symbols that nothing of this reaches, as the bindings leave. Empty if nothing differs.
std::string difference_of_objects(const ObjectToMatch& ours, const ObjectToMatch& plain,
                                  Fatbins fatbins);

// False for what is no ELF object, or leaves its code to the link.
bool has_machine_code(std::string_view bytes);

}  // namespace kw::cc
