// libFuzzer's entry points. FUZZ_TARGET names the target; without it, the targets are listed.
#include <fcntl.h>

#include <cstdio>
#include <cstdlib>

#include "base/variables.h"
#include "targets.h"

namespace kw::fuzz {
namespace {

Targets::mapped_type chosen_target() {
  Targets targets = format_targets();
  targets.merge(model_targets());
  targets.merge(compile_targets());
  targets.merge(file_targets());
  targets.merge(record_targets());
  const auto name = own_variable("FUZZ_TARGET");
  if (name && targets.contains(*name)) return targets.at(*name);
  for (const auto& target : targets) std::puts(target.first.c_str());
  std::exit(name ? 2 : 0);
}

Targets::mapped_type target() {
  static const auto chosen = chosen_target();
  return chosen;
}

}  // namespace

void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "does not hold: %s\n", property);
  std::abort();
}

fs::path folder_with(std::initializer_list<const char*> names, std::string_view bytes) {
  static const TempDir folder;
  for (const char* name : names) {
    make_folders((folder.path() / name).parent_path());
    File::open(folder.path() / name, O_WRONLY | O_CREAT | O_TRUNC).write(bytes);
  }
  return folder.path();
}

}  // namespace kw::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  kw::fuzz::target();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  kw::fuzz::accepts([&] { kw::fuzz::target()({data, size}); });
  return 0;
}
