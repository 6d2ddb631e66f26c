#include "compile/schedule/byte_locks.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "base/text.h"

namespace kw::cc {

ByteLocks::ByteLocks(const fs::path& path) {
  make_folders(path.parent_path());
  file_ = File::open(path, O_RDWR | O_CREAT);
}

void ByteLocks::lock(std::uint64_t byte) const {
  control(F_OFD_SETLKW, F_WRLCK, byte);
}

bool ByteLocks::try_lock(std::uint64_t byte) const {
  return control(F_OFD_SETLK, F_WRLCK, byte) >= 0;
}

void ByteLocks::unlock(std::uint64_t byte) const {
  control(F_OFD_SETLK, F_UNLCK, byte);
}

bool ByteLocks::is_held_by_another(std::uint64_t byte) const {
  return control(F_OFD_GETLK, F_WRLCK, byte) != F_UNLCK;
}

int ByteLocks::control(int command, short type, std::uint64_t byte) const {
  struct flock range{
      .l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(byte), .l_len = 1};
  if (TEMP_FAILURE_RETRY(fcntl(file_.descriptor(), command, &range)) == 0) return range.l_type;
  const int code = errno;
  if (code == EAGAIN || code == EACCES) return -1;
  throw Error::system(format("cannot lock {}", file_.path()), code);
}

}  // namespace kw::cc
