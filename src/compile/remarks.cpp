#include "compile/remarks.h"

#include "base/error.h"

namespace kw {

void add_remark(const fs::path& folder, const char* kind, const std::string& text) {
  try {
    if (!is_file(folder / "remarks" / kind)) write_file(folder / "remarks" / kind, text);
  } catch (const Error&) {
    // The compiler will tell of a full disk.
    return;
  }
}

std::map<std::string, std::string> read_remarks(const fs::path& folder) {
  std::map<std::string, std::string> remarks;
  for (const char* kind : {targets_remark, native_remark}) {
    if (const auto text = try_read_file(folder / "remarks" / kind)) remarks[kind] = *text;
  }
  return remarks;
}

}  // namespace kw
