#include "format/device/decompress.h"

#include <lz4.h>
#include <zstd.h>

#include <memory>

#define ZLIB_CONST
#include <zlib.h>

namespace kw {
namespace {

using Decoded = std::optional<std::size_t>;

Decoded decode_lz4(std::string_view input, std::string& output) {
  const int room = static_cast<int>(output.size());
  const int size = LZ4_decompress_safe_partial(input.data(), output.data(),
                                               static_cast<int>(input.size()), room, room);
  return size < 0 ? Decoded() : Decoded(size);
}

Decoded decode_zstd(std::string_view input, std::string& output) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  // A large bundle's window spans all of it. Only the pages that we decode into are touched.
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, 31);
  ZSTD_inBuffer from{input.data(), input.size(), 0};
  ZSTD_outBuffer to{output.data(), output.size(), 0};
  return ZSTD_isError(ZSTD_decompressStream(context.get(), &to, &from)) ? Decoded() : to.pos;
}

Decoded decode_zlib(std::string_view input, std::string& output) {
  z_stream stream{};
  if (inflateInit(&stream) != Z_OK) throw std::bad_alloc();
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = static_cast<uInt>(output.size());
  const int status = inflate(&stream, Z_SYNC_FLUSH);
  inflateEnd(&stream);
  return status == Z_OK || status == Z_STREAM_END ? Decoded(stream.total_out) : Decoded();
}

}  // namespace

std::optional<std::string> decompress_start(Codec codec, std::string_view input,
                                            std::size_t limit) {
  std::string output(limit, '\0');
  const Decoded size = codec == Codec::lz4_block ? decode_lz4(input, output)
                       : codec == Codec::zstd    ? decode_zstd(input, output)
                                                 : decode_zlib(input, output);
  if (!size) return std::nullopt;
  output.resize(*size);
  return output;
}

}  // namespace kw
