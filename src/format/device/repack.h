// Writes containers of device code with fewer images, or with smaller ones.
#pragma once

#include <optional>
#include <vector>

#include "format/device/decompress.h"
#include "format/splice.h"

namespace kw {

// A container of those entries, which lie end to end.
Splice fatbin_of(const Splice& entries);

// An entry, header included, with its cubin or PTX compressed anew. Nothing if that gains nothing,
// or if the entry is of another kind. Throws if it is damaged.
std::optional<ByteBuffer> recompressed_entry(Bytes entry, Codec codec);

// A plain bundle with only some of its device images, by their order in DeviceUnit.
Splice bundle_with(const Splice& bundle, const std::vector<bool>& kept);
// The same for a compressed one of version 2 or 3, which keeps its version and its method. Nothing
// if that gains nothing. Throws if it is damaged, or over 1 GiB once unpacked.
std::optional<ByteBuffer> compressed_bundle_with(Bytes bundle, const std::vector<bool>& kept);

}  // namespace kw
