// Any number of locks in one file: each byte is one, and the kernel frees them with their holder.
#pragma once

#include <cstdint>

#include "base/file.h"

namespace kw::cc {

// Each object is a holder of its own, also within one process. Its locks end with it.
class ByteLocks {
 public:
  // Makes the file and its folder if need be.
  explicit ByteLocks(const fs::path& path);

  void lock(std::uint64_t byte) const;
  bool try_lock(std::uint64_t byte) const;
  void unlock(std::uint64_t byte) const;
  bool is_held_by_another(std::uint64_t byte) const;

  const File& file() const { return file_; }

 private:
  // Returns the lock's type as the kernel reports it back, or -1 if another holds it.
  int control(int command, short type, std::uint64_t byte) const;

  File file_;
};

}  // namespace kw::cc
