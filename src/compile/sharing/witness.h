// Shares optimised PTX between torch versions whose code is the same before it is optimised.
//
// The first to compile a unit optimises it, and stores a verdict, "heavy" or "light". Only for a
// heavy one does anybody make a witness. Under a witness lies a record (encoding.h): torch and the
// PTX.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "compile/cache/store.h"

namespace kw::cc {

// One run of cicc, with its outputs left in place.
struct DevicePass {
  // Of the project's files, the tools and the options; the same for every torch.
  Digest unit;
  std::string torch;
  // Both return nothing if cicc fails. This one gives the optimised PTX.
  std::function<std::optional<std::string>()> optimise;
  // A digest of the unoptimised PTX, of the C text behind it and of the host's stubs.
  std::function<std::optional<Digest>()> witness;
  // After optimise(): whether that took so much longer than parsing that a witness would pay.
  std::function<bool()> was_heavy;
};

struct WitnessedCode {
  // Nothing if it does not compile.
  std::optional<std::string> ptx;
  // The torch that it was optimised under, if that was another run's work.
  std::string taken_from;
  // Otherwise why not; empty for the first to compile the unit.
  std::string why_not;
};

WitnessedCode share_by_witness(Store& store, const DevicePass& pass);

}  // namespace kw::cc
