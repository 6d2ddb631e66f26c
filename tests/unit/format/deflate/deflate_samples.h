// Data of several kinds, and zlib as the judge of deflate streams and the maker of archives.
#pragma once

#include <zlib.h>

#include <map>
#include <optional>
#include <random>
#include <string>

#include "format/zip/zip_writer.h"

namespace kw {

inline ByteBuffer noise(std::size_t size, unsigned seed = 1) {
  std::mt19937_64 random(seed);
  std::vector<std::uint64_t> words((size / 8) + 1);
  for (std::uint64_t& word : words) word = random();
  const Bytes bytes = bytes_of_records<std::uint64_t>(words).first(size);
  return {bytes.begin(), bytes.end()};
}

// Noise, skewed bytes with long codes, and repeats at every short and many long distances.
inline ByteBuffer mixed_data(std::size_t size, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::geometric_distribution<int> skewed(0.08);
  ByteBuffer data = noise(64, seed);
  while (data.size() < size) {
    const std::size_t kind = random() % 400;
    if (kind == 0) append(data, noise(70000, random()));
    const std::size_t reach = std::min<std::size_t>(data.size(), kind % 2 == 0 ? 40 : 32768);
    const std::size_t distance = 1 + (random() % reach);
    for (std::size_t n = random() % 600; n > 0; --n) {
      data.push_back(kind % 3 == 0 ? skewed(random) : data[data.size() - distance]);
    }
  }
  data.resize(size);
  return data;
}

inline ByteBuffer zlib_deflate(Bytes data, int level = 6, int strategy = Z_DEFAULT_STRATEGY) {
  z_stream stream{.next_in = const_cast<Bytef*>(data.data()),
                  .avail_in = static_cast<uInt>(data.size())};
  deflateInit2(&stream, level, Z_DEFLATED, -15, 8, strategy);
  ByteBuffer out(data.size() + (data.size() / 4) + 64);
  stream.next_out = out.data();
  stream.avail_out = out.size();
  deflate(&stream, Z_FINISH);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

inline std::optional<ByteBuffer> zlib_inflate(Bytes data, std::size_t limit) {
  ByteBuffer out(limit + 1);
  z_stream stream{.next_in = const_cast<Bytef*>(data.data()),
                  .avail_in = static_cast<uInt>(data.size()),
                  .next_out = out.data(),
                  .avail_out = static_cast<uInt>(out.size())};
  inflateInit2(&stream, -15);
  const bool whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.total_out <= limit;
  out.resize(stream.total_out);
  inflateEnd(&stream);
  return whole ? std::optional(out) : std::nullopt;
}

inline void write_zip(const fs::path& path, const std::map<std::string, Bytes>& members,
                      int level = 6) {
  AtomicFile out(path);
  ZipWriter writer(out.file());
  for (const auto& [name, data] : members) {
    writer.begin_member({.name = name, .size = data.size()});
    writer.write(zlib_deflate(data, level));
    writer.end_member(crc32_z(0, data.data(), data.size()));
  }
  writer.finish();
  out.commit();
}

}  // namespace kw
