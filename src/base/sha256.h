// SHA-256, with the CPU's own instructions where it has them.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"

struct SHA256state_st;

namespace kw {

struct Digest {
  std::array<std::uint8_t, 32> bytes{};

  std::string hex() const;
  auto operator<=>(const Digest&) const = default;
};

class Sha256 {
 public:
  Sha256();
  Sha256(Sha256&& other) noexcept;
  Sha256& operator=(Sha256&& other) noexcept;
  ~Sha256();

  Sha256& update(std::string_view bytes);
  // Adds the length too, so that ("ab", "c") and ("a", "bc") differ.
  Sha256& field(std::string_view bytes);
  // Of the bytes so far; more can be added afterwards.
  Digest digest() const;

 private:
  std::unique_ptr<SHA256state_st> state_;
};

Digest sha256(std::string_view bytes);
Digest sha256_file(const fs::path& path);
// Copies the file, and returns the digest of the very bytes that were written.
Digest copy_hashed(const fs::path& from, const File& to);

}  // namespace kw
