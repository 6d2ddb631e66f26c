#include "compile/cache/entry.h"

#include <zstd.h>

#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "compile/cache/encoding.h"

namespace kw::cc {
namespace {

constexpr std::string_view entry_magic = "KWC1";
// zstd spends at least 4 bytes on a block of 128 KiB; a header that claims more is damaged.
constexpr std::uint64_t highest_ratio = 32768;
constexpr std::uint64_t largest_value = 1ULL << 32U;

}  // namespace

fs::path entry_path(const fs::path& folder, const Digest& key) {
  const std::string name = key.hex();
  return folder / "entries" / name.substr(0, 2) / name.substr(2);
}

std::string seal_entry(const Digest& key, std::string_view value) {
  const std::string content = std::string(RecordWriter().digest(key).bytes()).append(value);
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string entry(entry_magic);
  entry.resize(entry_magic.size() + ZSTD_compressBound(content.size()));
  const std::size_t size =
      ZSTD_compress2(context.get(), &entry[entry_magic.size()], entry.size() - entry_magic.size(),
                     content.data(), content.size());
  if (ZSTD_isError(size) != 0) throw Error("cannot compress an entry", ZSTD_getErrorName(size));
  entry.resize(entry_magic.size() + size);
  return entry;
}

std::optional<std::string> open_entry(const Digest& key, std::string_view entry) {
  // Bit 2 of the byte after zstd's magic number says that the frame has a checksum.
  if (!consume(entry, entry_magic) || entry.size() < 5 || (entry[4] & 4) == 0) return std::nullopt;
  const std::uint64_t size = ZSTD_getFrameContentSize(entry.data(), entry.size());
  if (size > largest_value || size > entry.size() * highest_ratio) return std::nullopt;
  std::string content(size, '\0');
  if (ZSTD_decompress(content.data(), size, entry.data(), entry.size()) != size ||
      !content.starts_with(RecordWriter().digest(key).bytes())) {
    return std::nullopt;
  }
  content.erase(0, key.bytes.size());
  return content;
}

}  // namespace kw::cc
