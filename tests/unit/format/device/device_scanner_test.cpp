#include "format/device/device_scanner.h"

#include <gtest/gtest.h>

#include "format/device/fatbin.h"

namespace kw {
namespace {

void put(std::string& bytes, std::size_t at, std::uint64_t value, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) bytes[at + i] = static_cast<char>(value >> (8 * i));
}

// A container with one PTX entry whose payload has that size.
std::string fatbin(unsigned arch, std::size_t size) {
  std::string bytes = std::string(fatbin_magic) + std::string(72, '\0') + ".version 9.0 .entry k(";
  bytes.resize(80 + size, ' ');
  put(bytes, 8, 64 + size, 8);
  put(bytes, 16, 1, 2);
  put(bytes, 16 + 4, 64, 4);
  put(bytes, 16 + 8, size, 8);
  put(bytes, 16 + 0x1C, arch, 4);
  return bytes;
}

DeviceCode scan(const std::string& before, const std::string& section, std::size_t piece) {
  const std::string file = before + section + std::string(100, 'x');
  DeviceScanner scanner;
  for (std::size_t at = 0; at < file.size(); at += piece)
    scanner.feed(std::string_view(file).substr(at, piece));
  return scanner.finish({{".nv_fatbin", before.size(), section.size()}});
}

TEST(DeviceScanner, FindsTheSameInPiecesOfAnySize) {
  const std::string section =
      fatbin(80, 64) + fatbin(86, 3'000'000) + std::string(24, '\0') + fatbin(90, 64);
  for (const std::size_t piece : {7, 4096, 700'001, 9'000'000}) {
    const DeviceCode code = scan(std::string(2'000'008, 'x'), section, piece);
    ASSERT_EQ(code.units.size(), 3U) << piece;
    EXPECT_EQ(code.units[2].images.at(0).target, "compute_90");
    EXPECT_TRUE(code.unread.empty());
  }
}

TEST(DeviceScanner, IsNotMisledByMagicOutsideTheSection) {
  const std::string decoy =
      fatbin(70, 1 << 20).substr(0, 16) + std::string(64, 'x') + "__CLANG_OFFLOAD_BUNDLE__CCOB....";
  const DeviceCode code = scan(decoy + fatbin(75, 64), fatbin(80, 64), 4096);
  ASSERT_EQ(code.units.size(), 1U);
  EXPECT_EQ(code.units[0].images.at(0).target, "compute_80");
  EXPECT_TRUE(code.unread.empty());
}

TEST(DeviceScanner, AccountsForEveryByteOfTheSection) {
  const std::string unit = fatbin(80, 64);
  for (const std::string& section :
       {"garbage!" + unit, unit + "garbage!" + unit, unit + "!", unit.substr(0, 120)}) {
    const DeviceCode code = scan("", section, 4096);
    ASSERT_EQ(code.unread.size(), 1U);
    EXPECT_TRUE(code.unread[0].damaged);
  }
}

}  // namespace
}  // namespace kw
