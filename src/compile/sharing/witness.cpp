#include "compile/sharing/witness.h"

#include "base/sha256.h"
#include "compile/cache/encoding.h"

namespace kw::cc {

namespace {

Digest witness_key(const DevicePass& pass, std::string_view kind, const Digest& witness = {}) {
  return Sha256()
      .field("witness 2")
      .field(kind)
      .field(pass.unit.hex())
      .field(witness.hex())
      .digest();
}

void publish_code(Store& store, const Digest& key, const DevicePass& pass, const std::string& ptx) {
  store.publish(key, RecordWriter().text(pass.torch).text(ptx).bytes());
}

WitnessedCode lead(Store& store, const DevicePass& pass, Store::Claim undecided) {
  WitnessedCode code{pass.optimise()};
  if (!code.ptx) return code;
  const bool is_heavy = pass.was_heavy();
  // The others make their witnesses meanwhile, and then wait for this.
  const Store::Claim publishing = store.claim(witness_key(pass, "publishing"));
  store.publish(witness_key(pass, "verdict"), is_heavy ? "heavy" : "light");
  undecided.lock.reset();
  if (const auto witness = is_heavy ? pass.witness() : std::nullopt)
    publish_code(store, witness_key(pass, "code", *witness), pass, *code.ptx);
  return code;
}

}  // namespace

WitnessedCode share_by_witness(Store& store, const DevicePass& pass) {
  Store::Claim undecided = store.claim(witness_key(pass, "verdict"));
  const auto verdict = store.fetch(witness_key(pass, "verdict"));
  if (!verdict) return lead(store, pass, std::move(undecided));
  undecided.lock.reset();
  if (verdict != "heavy") return {.ptx = pass.optimise(), .why_not = "parsing is most of its time"};
  const auto witness = pass.witness();
  if (!witness) return {.ptx = pass.optimise(), .why_not = "it does not compile unoptimised"};

  store.claim(witness_key(pass, "publishing"));
  const Digest key = witness_key(pass, "code", *witness);
  const Store::Claim claim = store.claim(key);
  if (const auto stored = store.fetch(key)) {
    RecordReader record(*stored);
    const std::string torch(record.text());
    return {std::string(record.text()), torch};
  }
  WitnessedCode code{.ptx = pass.optimise(), .why_not = "it differs from the others'"};
  if (code.ptx) publish_code(store, key, pass, *code.ptx);
  return code;
}

}  // namespace kw::cc
