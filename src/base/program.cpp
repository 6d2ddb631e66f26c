#include "base/program.h"

#include "base/error.h"
#include "base/variables.h"

namespace kw {

std::string_view own_version() {
  return KERNELWHEEL_VERSION;
}

fs::path own_executable() {
  return fs::read_symlink("/proc/self/exe");
}

std::optional<std::string> container_cpu() {
  return own_variable("KERNELWHEEL_CONTAINER_CPU");
}

fs::path default_cache_dir() {
  if (const auto dir = own_variable("KERNELWHEEL_CACHE_DIR")) return absolute_path(*dir);
  if (const auto xdg = own_variable("XDG_CACHE_HOME")) return absolute_path(*xdg) / "kernelwheel";
  if (const auto home = own_variable("HOME")) return absolute_path(*home) / ".cache/kernelwheel";
  throw Error::usage("there is no folder for the cache", "HOME is not set",
                     "set KERNELWHEEL_CACHE_DIR");
}

}  // namespace kw
