#include "base/scratch.h"

#include <unistd.h>

namespace kw {
namespace {

void remove_quietly(const fs::path& folder) {
  std::error_code ignored;
  fs::remove_all(folder, ignored);
}

}  // namespace

Scratch::Scratch(const fs::path& parent)
    : folder_(parent), janitor_([this] {
        // The programs that use it are being killed meanwhile, and may still write.
        usleep(200'000);
        remove_quietly(path());
      }) {}

Scratch::~Scratch() {
  remove_quietly(path());
  janitor_.dismiss();
}

}  // namespace kw
