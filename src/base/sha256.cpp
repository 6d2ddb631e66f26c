// libcrypto's EVP interface loads providers and a config file, which costs milliseconds on every
// compile and does not link statically without warnings. The plain functions do neither.
#include "base/sha256.h"

#include <openssl/sha.h>

namespace kw {

std::string Digest::hex() const {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const std::uint8_t byte : bytes) {
    text += digits[byte >> 4U];
    text += digits[byte & 0xFU];
  }
  return text;
}

Sha256::Sha256() : state_(std::make_unique<SHA256_CTX>()) {
  SHA256_Init(state_.get());
}
Sha256::Sha256(Sha256&& other) noexcept = default;
Sha256& Sha256::operator=(Sha256&& other) noexcept = default;
Sha256::~Sha256() = default;

Sha256& Sha256::update(std::string_view bytes) {
  SHA256_Update(state_.get(), bytes.data(), bytes.size());
  return *this;
}

Sha256& Sha256::field(std::string_view bytes) {
  return update(std::to_string(bytes.size()) + ":").update(bytes);
}

Digest Sha256::digest() const {
  SHA256_CTX copy = *state_;
  Digest digest;
  SHA256_Final(digest.bytes.data(), &copy);
  return digest;
}

Digest sha256(std::string_view bytes) {
  return Sha256().update(bytes).digest();
}

namespace {

Digest hash_pieces(const fs::path& path, const File* copy) {
  const File file = File::open_to_read(path);
  std::array<char, 1U << 16U> buffer;
  Sha256 hash;
  while (const std::size_t count = file.read(buffer)) {
    hash.update({buffer.data(), count});
    if (copy != nullptr) copy->write({buffer.data(), count});
  }
  return hash.digest();
}

}  // namespace

Digest sha256_file(const fs::path& path) {
  return hash_pieces(path, nullptr);
}

Digest copy_hashed(const fs::path& from, const File& to) {
  return hash_pieces(from, &to);
}

}  // namespace kw
