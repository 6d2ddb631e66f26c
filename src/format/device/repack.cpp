#include "format/device/repack.h"

#include <lz4hc.h>
#include <openssl/md5.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>

#include "base/error.h"
#include "format/device/fatbin.h"
#include "format/device/offload_bundle.h"

namespace kw {

namespace {

// fatbin.h has the layout.
struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t unknown;
  std::uint32_t size;
  std::uint64_t payload_size;
  std::uint32_t compressed_size;
  std::uint32_t others[5];
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t plain_size;
};

// About 5 MB/s on cubins. Level 19 takes 1.6 times as long, and gains 3%.
constexpr int zstd_level = 17;
constexpr std::uint64_t largest_payload = std::uint64_t{1} << 30;
constexpr std::uint64_t most_bundle_entries = 4096;

ByteBuffer compress_payload(Bytes plain, Codec codec) {
  ByteBuffer packed(plain.size());
  if (codec == Codec::zstd) {
    const std::size_t size =
        ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), zstd_level);
    packed.resize(ZSTD_isError(size) != 0 ? 0 : size);
  } else if (codec == Codec::zlib) {
    uLongf size = packed.size();
    packed.resize(::compress(packed.data(), &size, plain.data(), plain.size()) == Z_OK ? size : 0);
  } else {
    const int size = static_cast<int>(plain.size());
    packed.resize(LZ4_compress_HC(reinterpret_cast<const char*>(plain.data()),
                                  reinterpret_cast<char*>(packed.data()), size, size,
                                  LZ4HC_CLEVEL_DEFAULT));
  }
  return packed;
}

}  // namespace

Splice fatbin_of(const Splice& entries) {
  Splice container(bytes_of(fatbin_magic));
  container.append(Splice(bytes_of_record(entries.size())));
  container.append(entries);
  return container;
}

std::optional<ByteBuffer> recompressed_entry(Bytes entry, Codec codec) {
  auto header = MemorySource(entry).read_record<EntryHeader>(0);
  require_range(header.size, header.payload_size, entry.size());
  require_range(0, sizeof header, header.size);
  const bool is_compressed = (header.flags & (fatbin_lz4_flag | fatbin_zstd_flag)) != 0;
  if (!is_compressed) header.plain_size = header.payload_size;
  if ((header.kind != 1 && header.kind != 2) || header.plain_size > largest_payload)
    return std::nullopt;

  Bytes plain = entry.subspan(header.size, header.payload_size);
  std::optional<std::string> decoded;
  if (is_compressed) {
    decoded =
        decompress_start((header.flags & fatbin_zstd_flag) != 0 ? Codec::zstd : Codec::lz4_block,
                         text_of(plain).substr(0, header.compressed_size), header.plain_size);
    if (!decoded || decoded->size() != header.plain_size)
      throw Error("its device code cannot be decompressed");
    plain = bytes_of(*decoded);
  } else if (header.compressed_size != 0) {
    // Compressed in a way that is not known here.
    return std::nullopt;
  }
  const ByteBuffer packed = compress_payload(plain, codec);
  if (packed.empty() || align_up(packed.size(), 8) >= header.payload_size) return std::nullopt;

  header.flags &= ~(fatbin_lz4_flag | fatbin_zstd_flag);
  header.flags |= codec == Codec::zstd ? fatbin_zstd_flag : fatbin_lz4_flag;
  header.compressed_size = static_cast<std::uint32_t>(packed.size());
  header.payload_size = align_up(packed.size(), 8);
  ByteBuffer result(entry.begin(), entry.begin() + header.size);
  copy_bytes(bytes_of_record(header), result);
  append(result, packed);
  result.resize(header.size + header.payload_size);
  return result;
}

Splice bundle_with(const Splice& bundle, const std::vector<bool>& kept) {
  struct Row {
    std::uint64_t offset;
    std::uint64_t size;
    std::uint64_t id_size;
  };
  const auto source = bundle.open();
  const auto count = source->read_record<std::uint64_t>(bundle_magic.size());
  require_range(0, count, most_bundle_entries);
  std::vector<std::pair<Row, ByteBuffer>> rows;
  std::uint64_t at = bundle_magic.size() + sizeof count;
  for (std::size_t i = 0, image = 0; i < count; ++i) {
    const auto row = source->read_record<Row>(at);
    ByteBuffer id = source->read_bytes(at + sizeof row, row.id_size);
    at += sizeof row + row.id_size;
    const bool is_host = text_of(id).starts_with("host-");
    if (is_host || image >= kept.size() || kept[image]) rows.emplace_back(row, std::move(id));
    if (!is_host) ++image;
  }

  ByteBuffer table(bundle_magic.begin(), bundle_magic.end());
  append(table, bytes_of_record(std::uint64_t{rows.size()}));
  Splice images;
  images.pad_to(at);
  for (auto& [row, id] : rows) {
    const std::uint64_t from = std::exchange(row.offset, align_up(images.size(), bundle_alignment));
    images.pad_to(row.offset);
    images.append(bundle, from, row.size);
    append(table, bytes_of_record(row));
    append(table, id);
  }
  Splice result(table);
  result.append(images, table.size(), images.size() - table.size());
  return result.size() < bundle.size() ? result : bundle;
}

std::optional<ByteBuffer> compressed_bundle_with(Bytes bundle, const std::vector<bool>& kept) {
  const auto header = CompressedBundleHeader::read(text_of(bundle));
  if (!header || !header->size) throw Error("a compressed bundle has no header that is known");
  if (header->plain_size > largest_payload) throw Error("a bundle is over 1 GiB once unpacked");
  const auto whole = decompress_start(
      header->codec, text_of(bundle).substr(0, *header->size).substr(header->own_size),
      header->plain_size);
  if (!whole || whole->size() != header->plain_size)
    throw Error("its device code cannot be decompressed");

  const Splice fewer = bundle_with(Splice(bytes_of(*whole)), kept);
  const ByteBuffer plain = fewer.open()->read_bytes(0, fewer.size());
  const ByteBuffer packed = compress_payload(plain, header->codec);
  if (packed.empty() || header->own_size + packed.size() >= *header->size) return std::nullopt;

  ByteBuffer result(bundle.begin(), bundle.begin() + 8);
  const std::size_t width = (header->own_size - 16) / 2;
  for (const std::uint64_t size : {header->own_size + packed.size(), plain.size()})
    append(result, bytes_of_record(size).first(width));
  std::array<std::uint8_t, MD5_DIGEST_LENGTH> hash{};
  MD5(plain.data(), plain.size(), hash.data());
  append(result, Bytes(hash).first(8));
  append(result, packed);
  return result;
}

}  // namespace kw
