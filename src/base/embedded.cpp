#include "base/embedded.h"

#include "base/error.h"
#include "base/text.h"

namespace kw {

std::string_view embedded_file(std::string_view name) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name == name) return file.text;
  }
  throw Error(format("{} is not built into this binary", name), {}, "rebuild kernelwheel");
}

}  // namespace kw
