// Decoding just the start of a compressed GPU payload, at a cost that does not grow with its size.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace kw {

enum class Codec { lz4_block, zstd, zlib };

// Up to `limit` decoded bytes; fewer if `input`, which may be cut short, runs out first.
// Nothing if the input is not valid.
std::optional<std::string> decompress_start(Codec codec, std::string_view input, std::size_t limit);

}  // namespace kw
