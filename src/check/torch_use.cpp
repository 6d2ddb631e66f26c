#include "check/torch_use.h"

#include "check/stack_claims.h"
#include "loader/symbols.h"
#include "model/python/stable_abi.h"

namespace kw {

TorchUse torch_use_of(const Contents& contents) {
  TorchUse use;
  for (const CheckedBinary& binary : contents.binaries) {
    for (const Import& symbol : binary.imports) {
      if (!is_from_torch(symbol.name)) continue;
      const auto since = torch_stable_since(symbol.name);
      // A function of the wheel's own may have such a name.
      if (!since && symbol.name.starts_with("torch_") && !links_torch(binary)) continue;
      if (!since) return {.is_bound = true};
      if (use.oldest < since) use = {false, since, symbol.name, binary.member};
    }
  }
  return use;
}

}  // namespace kw
